/* NVML for a machine in which NVLink joins devices 0 and 1, 2 and 3, and so on. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUCCESS = 0,
    UNINITIALISED = 1,
    INVALID_ARGUMENT = 2,
    CAPABILITY_NVLINK = 2,
    STATUS_OK = 0,
    STATUS_NOT_SUPPORTED = 5
};

static int users;

int nvmlInit_v2(void)
{
    const char *failing = getenv("STANDIN_FAIL");
    if (failing && strcmp(failing, "nvmlInit") == 0)
        return UNINITIALISED;
    users++;
    return SUCCESS;
}

int nvmlShutdown(void)
{
    return users-- > 0 ? SUCCESS : UNINITIALISED;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
    if (users <= 0)
        return UNINITIALISED;
    if (strlen(address) != strlen("00000000:10:00.0"))
        return INVALID_ARGUMENT;
    *device = (void *)(uintptr_t)(strtoul(address + strlen("00000000:"), NULL, 16) / 0x10 + 1);
    return SUCCESS;
}

int nvmlDeviceGetP2PStatus(void *a, void *b, int capability, int *status)
{
    if (capability != CAPABILITY_NVLINK)
        return INVALID_ARGUMENT;
    *status = (uintptr_t)a / 2 == (uintptr_t)b / 2 ? STATUS_OK : STATUS_NOT_SUPPORTED;
    return SUCCESS;
}
