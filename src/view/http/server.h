/* The viewer over HTTP, on the loopback interface. One thread of its own answers the requests, in turn. */
#ifndef TMILL_VIEW_HTTP_SERVER_H
#define TMILL_VIEW_HTTP_SERVER_H

#include "view/viewer.h"

enum { TMILL_TOKEN_BYTES = 16 };

typedef struct tmill__server {
    tmill__viewer *viewer;
    uint16_t port;
    char token[2 * TMILL_TOKEN_BYTES + 1];
    struct MHD_Daemon *daemon;
} tmill__server;

/* Port 0 is any that is free. */
tmill_status tmill__server_start(tmill__server *server, tmill__viewer *viewer, uint16_t port, tmill_error *err);
void tmill__server_stop(tmill__server *server); /* accepts all zeros */

#endif
