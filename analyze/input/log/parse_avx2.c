/* Parses a line at a time without a branch on any digit. It takes lines of under 64 bytes whose
 * timestamp has ten digits and whose other numbers have at most eight, as nearly all do. */
#include "analyze/input/log/parse.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define AVX2_INLINE AVX2 __attribute__((always_inline)) static inline

AVX2_INLINE uint64_t mask_of(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

AVX2_INLINE uint64_t where_equal(__m256i low, __m256i high, char c)
{
    __m256i wanted = _mm256_set1_epi8(c);
    return mask_of(_mm256_cmpeq_epi8(low, wanted), _mm256_cmpeq_epi8(high, wanted));
}

/* Moves '0' to the lowest signed byte, so that one comparison finds the digits. */
AVX2_INLINE __m256i digits_in(__m256i bytes)
{
    __m256i moved = _mm256_add_epi8(bytes, _mm256_set1_epi8(128 - '0'));
    return _mm256_cmpgt_epi8(_mm256_set1_epi8(-128 + 10), moved);
}

/* A field's digits at the top of a word, with zeros below them. */
AVX2_INLINE int64_t aligned_digits(const char *field, uint64_t length)
{
    uint64_t word;
    memcpy(&word, field, sizeof word);
    return (int64_t)(word << (-(length * 8) & 63));
}

/* Four words of eight digits become eight numbers of four digits. */
AVX2_INLINE __m256i join_digits(int64_t a, int64_t b, int64_t c, int64_t d)
{
    __m256i digits = _mm256_and_si256(_mm256_setr_epi64x(a, b, c, d), _mm256_set1_epi8(0x0f));
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    return _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
}

/* `ends` has a bit for the byte after each field. */
AVX2_INLINE bool convert_fields(const char *line, uint64_t ends, int width, int64_t *columns)
{
    int64_t words[COLUMN_COUNT] = {0};
    int64_t hundred_millions = 0;
    uint64_t misfit = 0;
    uint64_t start = 0;
#pragma GCC unroll 8
    for (int column = 0; column < width; column++) {
        uint64_t end = _tzcnt_u64(ends);
        uint64_t length = end - start;
        if (column == COLUMN_EPOCH_S) {
            hundred_millions = (line[start] & 0x0f) * 10 + (line[start + 1] & 0x0f);
            words[column] = aligned_digits(line + start + 2, 8);
            misfit |= (length ^ 10) << 3;
        } else {
            words[column] = aligned_digits(line + start, length);
            misfit |= length - 1;
        }
        ends = _blsr_u64(ends);
        start = end + 1;
    }
    /* Packing works within halves of the vector, hence the order. */
    __m256i halves = _mm256_packus_epi32(join_digits(words[0], words[1], words[4], words[5]),
                                         join_digits(words[2], words[3], words[6], words[7]));
    uint32_t values[COLUMN_COUNT];
    _mm256_storeu_si256((__m256i *)values,
                        _mm256_madd_epi16(halves, _mm256_set1_epi32(1 << 16 | 10000)));
#pragma GCC unroll 8
    for (int column = 0; column < COLUMN_COUNT; column++)
        columns[column] = values[column];
    columns[COLUMN_EPOCH_S] += hundred_millions * 100000000;
    return misfit < 8;
}

AVX2_INLINE const char *parse_width(const char *at, const char *end, struct row_format format,
                                    int width, struct batch *batch)
{
    struct row *first = batch->rows + batch->row_count;
    struct row *limit = batch->rows + batch->capacity;
    struct row *row = first;
    uint32_t line = batch->line_count;
    for (; at < end && row < limit; row++) {
        __m256i low = _mm256_loadu_si256((const __m256i *)at);
        __m256i high = _mm256_loadu_si256((const __m256i *)(at + 32));
        uint64_t line_length = _tzcnt_u64(where_equal(low, high, '\n'));
        if (line_length == 0 || line_length == 64)
            break;
        uint64_t length = line_length - (at[line_length - 1] == '\r');
        uint64_t separators = _bzhi_u64(where_equal(low, high, format.separator), length);
        uint64_t others = _bzhi_u64(~mask_of(digits_in(low), digits_in(high)), length);
        int64_t columns[COLUMN_COUNT];
        if (others != separators || _mm_popcnt_u64(separators) != width - 1 ||
            !convert_fields(at, separators | UINT64_C(1) << length, width, columns) ||
            !row_from_columns(columns, width, &format, row))
            break;
        row->line = line++;
        at += line_length + 1;
    }
    batch->row_count += (size_t)(row - first);
    batch->line_count = line;
    return at;
}

AVX2 static const char *parse_with_avx2(const char *at, const char *end,
                                        const struct row_format *format, struct batch *batch)
{
    switch (format->width) {
    case 6:
        return parse_width(at, end, *format, 6, batch);
    case 7:
        return parse_width(at, end, *format, 7, batch);
    case 8:
        return parse_width(at, end, *format, 8, batch);
    default:
        return parse_portably(at, end, format, batch);
    }
}

quick_parser *avx2_parser(void)
{
    bool usable = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                  __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
    return usable ? parse_with_avx2 : NULL;
}

#else

quick_parser *avx2_parser(void)
{
    return NULL;
}

#endif
