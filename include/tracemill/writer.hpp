// tracemill/writer.hpp: the objects of tracemill/writer.h, closed at the end of their scope. Needs C++11.
//
// Each converts to its C handle, for the calls of writer.h. Opening and close() throw tracemill::error; a destructor
// never throws. A thread must end before its process.
#ifndef TRACEMILL_WRITER_HPP
#define TRACEMILL_WRITER_HPP

#include <tracemill/writer.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace tracemill {

class error : public std::runtime_error {
  public:
    error(tmill_status code, const tmill_error &err)
        : std::runtime_error(err.file[0] ? std::string(err.file) + ": " + err.message : err.message), status(code) {}
    tmill_status status; // NOLINT(misc-non-private-member-variables-in-classes): callers read it as a field
};

namespace detail {

inline void check(tmill_status status, const tmill_error &err) {
    if (status != TMILL_OK) throw error(status, err);
}

struct closer {
    void operator()(tmill_writer *writer) const { tmill_writer_close(writer); }
    void operator()(tmill_process *process) const { tmill_process_close(process, nullptr); }
    void operator()(tmill_thread *thread) const { tmill_thread_close(thread, nullptr); }
};

template <class T> class owner {
  public:
    operator T *() const { return handle.get(); }

  protected:
    template <class Open, class... Arguments> explicit owner(Open open, Arguments... arguments) {
        T *opened = nullptr;
        tmill_error err;
        check(open(arguments..., &opened, &err), err);
        handle.reset(opened);
    }

    void close_with(tmill_status (*close)(T *, tmill_error *)) {
        tmill_error err;
        check(close(handle.release(), &err), err);
    }

  private:
    std::unique_ptr<T, closer> handle;
};

} // namespace detail

class writer : public detail::owner<tmill_writer> {
  public:
    explicit writer(const std::string &folder, uint32_t processes = 0)
        : owner(tmill_writer_open, folder.c_str(), processes) {}
};

class process : public detail::owner<tmill_process> {
  public:
    process(tmill_writer *of, uint32_t number, const char *name = nullptr)
        : owner(tmill_process_open, of, number, name) {}
    void close() { close_with(tmill_process_close); }
};

class thread : public detail::owner<tmill_thread> {
  public:
    thread(tmill_process *of, uint32_t number, const char *name = nullptr)
        : owner(tmill_thread_open, of, number, name) {}
    void close() { close_with(tmill_thread_close); }
};

// Enters a region now, and leaves it at the end of the scope.
class scoped_region {
  public:
    scoped_region(tmill_thread *on, tmill_id region) : on_(on), region_(region) { tmill_enter(on, TMILL_NOW, region); }
    ~scoped_region() { tmill_leave(on_, TMILL_NOW, region_); }
    scoped_region(const scoped_region &) = delete;
    scoped_region &operator=(const scoped_region &) = delete;

  private:
    tmill_thread *on_;
    tmill_id region_;
};

} // namespace tracemill

#endif
