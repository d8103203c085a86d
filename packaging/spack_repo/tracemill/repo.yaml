repo:
  namespace: tracemill
  api: v2.0
