// Records a recursive function, with regions that end with their scopes.
//
//   scopes OUT.tmill
#include <tracemill/writer.hpp>

#include <iostream>

static unsigned fibonacci(tracemill::thread &thread, tmill_id region, unsigned n) {
    tracemill::scoped_region scope(thread, region);
    return n < 2 ? n : fibonacci(thread, region, n - 1) + fibonacci(thread, region, n - 2);
}

int main(int argc, char **argv) try {
    tracemill::writer writer(argc > 1 ? argv[1] : "scopes.tmill");
    tracemill::process process(writer, 0);
    {
        tracemill::thread thread(process, 0, "main");
        std::cout << fibonacci(thread, tmill_define_region(process, "fibonacci"), 10) << '\n';
    }
    process.close(); // unlike the destructor, this tells of a failure
} catch (const tracemill::error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
