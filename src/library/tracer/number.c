#include "library/tracer/number.h"

enum {
    DECIMAL = 10,
    HEXADECIMAL = 16,
    MAX_DIGITS = 64,
    LOWER_CASE_BIT = 0x20
};

static const char digits[] = "0123456789abcdef";

static void put_digits(tp_buffer *out, uint64_t value, unsigned base, int fraction_digits)
{
    char text[MAX_DIGITS];
    size_t at = sizeof text;
    for (int place = -fraction_digits; value != 0 || place <= 0; place++, value /= base) {
        if (place == 0 && fraction_digits > 0)
            text[--at] = '.';
        text[--at] = digits[value % base];
    }
    tp_buffer_put(out, text + at, sizeof text - at);
}

void tp_number_put_integer(tp_buffer *out, uint64_t value, unsigned base)
{
    put_digits(out, value, base, 0);
}

void tp_number_put_real(tp_buffer *out, double value)
{
    const double lowest_with_all_digits = 1e14;
    const int most_fraction_digits = 20;
    if (value < 0) {
        tp_buffer_u8(out, '-');
        value = -value;
    }
    int exponent = 0;
    for (; value >= lowest_with_all_digits * DECIMAL; exponent++)
        value /= DECIMAL;
    /* Scaling stops at a whole number, so integers and short fractions come out exact. */
    for (; value < lowest_with_all_digits && value != (double)(uint64_t)value; exponent--)
        value *= DECIMAL;
    uint64_t mantissa = (uint64_t)(2 * value + 1) / 2;
    for (; exponent < 0 && mantissa % DECIMAL == 0; exponent++)
        mantissa /= DECIMAL;
    if (exponent <= 0 && exponent >= -most_fraction_digits) {
        put_digits(out, mantissa, DECIMAL, -exponent);
        return;
    }
    put_digits(out, mantissa, DECIMAL, 0);
    tp_buffer_text(out, exponent < 0 ? "E-" : "E+");
    put_digits(out, (uint64_t)(exponent < 0 ? -exponent : exponent), DECIMAL, 0);
}

bool tp_number_parse_integer(const char *text, unsigned base, uint32_t *value)
{
    if (base == HEXADECIMAL && text[0] == '0' && (text[1] | LOWER_CASE_BIT) == 'x')
        text += 2;
    uint64_t total = 0;
    do {
        unsigned digit = tp_digit_value(*text);
        total = total * base + digit;
        if (digit >= base || total > UINT32_MAX)
            return false;
    } while (*++text);
    *value = (uint32_t)total;
    return true;
}

double tp_number_parse_real(const char *text)
{
    double value = 0;
    double divisor = 0; /* until the point */
    for (; *text; text++) {
        if (*text == '.' && divisor == 0) {
            divisor = 1;
        } else if (*text >= '0' && *text <= '9') {
            value = value * DECIMAL + (*text - '0');
            divisor *= DECIMAL;
        } else if (strcmp(text, "e-3") == 0) {
            value /= DECIMAL * DECIMAL * DECIMAL;
            break;
        } else {
            return 0;
        }
    }
    return divisor == 0 ? value : value / divisor;
}
