#include "tool/symbols/checksum.h"

#include "tool/host/windows_api.h"

#include <bcrypt.h>

static const wchar_t *algorithm_of_size(size_t size)
{
    static const struct {
        size_t size;
        const wchar_t *name;
    } known[] = {{16, BCRYPT_MD5_ALGORITHM},
                 {20, BCRYPT_SHA1_ALGORITHM},
                 {32, BCRYPT_SHA256_ALGORITHM},
                 {48, BCRYPT_SHA384_ALGORITHM},
                 {64, BCRYPT_SHA512_ALGORITHM}};
    for (size_t i = 0; i < TP_COUNT_OF(known); i++)
        if (known[i].size == size)
            return known[i].name;
    return NULL;
}

bool tp_checksum_compute(const tp_cursor *parts, size_t part_count, uint8_t *actual, size_t size)
{
    const wchar_t *name = algorithm_of_size(size);
    BCRYPT_ALG_HANDLE algorithm;
    if (!name || BCryptOpenAlgorithmProvider(&algorithm, name, NULL, 0) != 0)
        return false;
    BCRYPT_HASH_HANDLE hash = NULL;
    bool working = BCryptCreateHash(algorithm, &hash, NULL, 0, NULL, 0, 0) == 0;
    for (size_t i = 0; i < part_count; i++)
        working = working && BCryptHashData(hash, (uint8_t *)parts[i].at,
                                            (ULONG)tp_cursor_left(&parts[i]), 0) == 0;
    working = working && BCryptFinishHash(hash, actual, (ULONG)size, 0) == 0;
    if (hash)
        BCryptDestroyHash(hash);
    BCryptCloseAlgorithmProvider(algorithm, 0);
    return working;
}
