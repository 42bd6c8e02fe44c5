#include "tool/symbols/checksum.h"

#include <openssl/evp.h>

static const EVP_MD *algorithm_of_size(size_t size)
{
    const EVP_MD *known[] = {EVP_sha256(), EVP_sha1(), EVP_md5(), EVP_sha384(), EVP_sha512()};
    for (size_t i = 0; i < TP_COUNT_OF(known); i++)
        if ((size_t)EVP_MD_size(known[i]) == size)
            return known[i];
    return NULL;
}

bool tp_checksum_compute(const tp_cursor *parts, size_t part_count, uint8_t *actual, size_t size)
{
    const EVP_MD *algorithm = algorithm_of_size(size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool working = algorithm && context && EVP_DigestInit_ex(context, algorithm, NULL);
    for (size_t i = 0; i < part_count; i++)
        working = working && EVP_DigestUpdate(context, parts[i].at, tp_cursor_left(&parts[i]));
    working = working && EVP_DigestFinal_ex(context, actual, NULL);
    EVP_MD_CTX_free(context);
    return working;
}
