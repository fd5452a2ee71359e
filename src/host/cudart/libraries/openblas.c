#include "host/cudart/libraries/openblas.h"

#include "base/files.h"
#include "host/cudart/runtime.h"

#include <dlfcn.h>
#include <unistd.h>

// cblas.h's, which need not be installed.
enum { COLUMN_MAJOR = 102, NOT_TRANSPOSED = 111 };
typedef void Gemm(int order, int transa, int transb, int m, int n, int k, double alpha, const double *a, int lda,
                  const double *b, int ldb, double beta, double *c, int ldc);
typedef double Dot(int n, const double *x, int incx, const double *y, int incy);
typedef double Nrm2(int n, const double *x, int incx);
typedef void Rotg(double *a, double *b, double *c, double *s);
typedef void Rotmg(double *d1, double *d2, double *x1, double y1, double *param);

// A threaded build starts its threads as it is loaded, unless the environment says otherwise. They would end the watch
// on unwritten values (watch.h), and sums would depend on their number. The system's comes before the wheel's, since
// the program may have it loaded, and two would bind to each other's functions.
static void *load(void) {
    static char *one_thread[] = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", NULL};
    char **users = environ;
    environ = one_thread;
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (!library) library = dlopen("$ORIGIN/" BUNDLED_FOLDER "/libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    environ = users;
    if (!library)
        runtime_die("the stand-in for cuBLAS needs OpenBLAS (%s); install it, on Debian and Ubuntu as the package "
                    "libopenblas0-serial",
                    dlerror());
    return library;
}

static void *find(const char *name) {
    static void *library;
    if (!library) library = load();
    void *function = dlsym(library, name);
    if (!function) runtime_die("this OpenBLAS lacks %s", name);
    return function;
}

// The program may use the same library, with threads. Gives the number that it had.
static int use_threads(int count) {
    int before = ((int (*)(void))find("openblas_get_num_threads"))();
    if (before != count) ((void (*)(int))find("openblas_set_num_threads"))(count);
    return before;
}

void openblas_multiply(uint64_t m, uint64_t n, uint64_t k, const double *a, const double *b, double *product) {
    int threads = use_threads(1);
    ((Gemm *)find("cblas_dgemm"))(COLUMN_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, (int)m, (int)n, (int)k, 1, a, (int)m, b,
                                  (int)k, 0, product, (int)m);
    use_threads(threads);
}

double openblas_dot(uint64_t count, const double *x, const double *y) {
    int threads = use_threads(1);
    double dot = ((Dot *)find("cblas_ddot"))((int)count, x, 1, y, 1);
    use_threads(threads);
    return dot;
}

double openblas_norm(uint64_t count, const double *x) {
    int threads = use_threads(1);
    double norm = ((Nrm2 *)find("cblas_dnrm2"))((int)count, x, 1);
    use_threads(threads);
    return norm;
}

void openblas_make_rotation(double *a, double *b, double *c, double *s) {
    ((Rotg *)find("cblas_drotg"))(a, b, c, s);
}

void openblas_make_modified_rotation(double *d1, double *d2, double *x1, double y1, double *param) {
    ((Rotmg *)find("cblas_drotmg"))(d1, d2, x1, y1, param);
}
