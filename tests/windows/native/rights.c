/* rights PATH: prints who may use a pipe or a file, and then who we are. */
#include <stdio.h>
#include <windows.h>

#include <sddl.h>

int main(int argc, char **argv)
{
    static char descriptor[4096];
    static union {
        TOKEN_USER user;
        char room[256];
    } own;
    HANDLE object = argc > 1 ? CreateFileA(argv[1], GENERIC_READ,
                                           FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                           NULL, OPEN_EXISTING, 0, NULL)
                             : NULL;
    HANDLE token;
    DWORD size;
    char *rights;
    char *user;
    if (!GetKernelObjectSecurity(object, DACL_SECURITY_INFORMATION, descriptor, sizeof descriptor,
                                 &size) ||
        !ConvertSecurityDescriptorToStringSecurityDescriptorA(
            descriptor, SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &rights, NULL) ||
        !OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) ||
        !GetTokenInformation(token, TokenUser, &own, sizeof own, &size) ||
        !ConvertSidToStringSidA(own.user.User.Sid, &user))
        return 1;
    printf("%s %s", rights, user);
    return 0;
}
