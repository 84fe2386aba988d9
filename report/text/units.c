#include "report/text/units.h"

#include "report/output/stream.h"

struct figure units_count(uint64_t count)
{
    char digits[MAX_DECIMAL_DIGITS];
    size_t length = (size_t)(put_decimal(digits, count) - digits);
    struct figure figure = {0};
    for (size_t i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            figure.text[at++] = ',';
        figure.text[at++] = digits[i];
    }
    return figure;
}

/* Without printf: a trace shows a time for each of millions of calls. */
static struct figure fixed_point(uint64_t scaled, unsigned decimals, const char *unit)
{
    struct figure figure = {0};
    uint64_t one = decimals == 2 ? 100 : decimals == 1 ? 10 : 1;
    char *at = put_decimal(figure.text, scaled / one);
    if (decimals) {
        char *point = at;
        at = put_decimal(at, one + scaled % one);
        *point = '.';
    }
    memcpy(at, unit, strlen(unit) + 1);
    return figure;
}

/* Three significant digits, in the largest of four units that gives at least 1. */
static struct figure in_units(uint64_t amount, double step, const char *const units[4])
{
    if (amount < 1000)
        return fixed_point(amount, 0, units[0]);
    double value = (double)amount / step;
    size_t unit = 1;
    for (; unit < 3 && value >= 999.5; unit++)
        value /= step;
    if (value < 9.995)
        return fixed_point((uint64_t)(value * 100 + 0.5), 2, units[unit]);
    if (value < 99.95)
        return fixed_point((uint64_t)(value * 10 + 0.5), 1, units[unit]);
    return fixed_point((uint64_t)(value + 0.5), 0, units[unit]);
}

struct figure units_time(uint64_t ns)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    return ns ? in_units(ns, 1000, units) : units_count(0);
}

struct figure units_bytes(uint64_t bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB"};
    return in_units(bytes, 1024, units);
}

struct figure units_share(uint64_t part, uint64_t whole)
{
    double tenths = whole ? 1000.0 * (double)part / (double)whole + 0.5 : 0;
    if (!whole || tenths >= (double)INT64_MAX)
        return (struct figure){UNITS_UNKNOWN};
    return fixed_point((uint64_t)tenths, 1, "%");
}

const char *units_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

struct figure units_if(bool is_known, struct figure figure)
{
    return is_known ? figure : (struct figure){UNITS_UNKNOWN};
}
