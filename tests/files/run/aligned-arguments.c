#include <stdarg.h>
#include <stdio.h>

struct quad { _Alignas(16) float x; float y, z, w; };

void show(int doubles, ...) {
    va_list list;
    va_start(list, doubles);
    while (doubles--) va_arg(list, double);
    struct quad q = va_arg(list, struct quad);
    printf("%g %g %g %g\n", q.x, q.y, q.z, q.w);
}
