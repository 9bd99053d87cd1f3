#include "shim/loader/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "core/host/host.h"
#include "core/report/sites.h"
#include "shim/loader/idle.h"

static atomic_bool aside;

/* It is asked about every symbol that any library uses, so it compares one letter before all. */
struct pgs_export *pgs_export_named(const char *name)
{
    if (*name == 'M' ? strncmp(name, "MPI", 3) != 0 || !name[3]
                     : *name != 'm' || strncmp(name, "mpi_", 4) != 0)
        return NULL;
    for (struct pgs_export *exported = pgs_exports; exported < pgs_exports_end; exported++)
        if (exported->name[4] == name[4] && strcmp(exported->name, name) == 0)
            return exported;
    return NULL;
}

static bool starts_or_ends_mpi(const char *name)
{
    return strncasecmp(name, "MPI_Init", strlen("MPI_Init")) == 0 ||
           strncasecmp(name, "MPI_Finalize", strlen("MPI_Finalize")) == 0;
}

bool pgs_exports_are_global(void)
{
    if (pgs_picker)
        return true;
    struct pgs_object owner;
    void *symbol = dlsym(dlopen(NULL, RTLD_LAZY), "pg_version");
    if (!symbol)
        dlerror();
    /* A program that takes the address of a function may stand in for its owner. */
    return symbol && pgs_object_at(symbol, &owner) &&
           (owner.order == 0 || owner.order == pgs_object_self().order);
}

static bool links_pgshim(const struct pgs_object *object, const void *unused)
{
    (void)unused;
    return pgs_object_needs(object, "libpgshim.so");
}

/* The linker drops the MPI from a program that is linked to pgshim and finds all its calls there.
 */
static bool program_asked_for_pgshim(void)
{
    struct pgs_object user;
    return pgs_object_search(links_pgshim, NULL, 0, &user) || !pgs_exports_are_global();
}

/* Takes the place of pgshim's own function: it fills pgs_call_start, and then jumps there. */
void pgs_export_note_caller(void);
/* clang-format off */
#if defined(__x86_64__)
__asm__(".hidden pgs_export_note_caller\n" PGS_ASSEMBLE("pgs_export_note_caller", PGS_LANDING_PAD
        "cmpb $0, pgs_ticks_are_steady(%rip)\n je 1f\n mov %rdx, %r10\n rdtsc\n"
        "shl $32, %rdx\n or %rax, %rdx\n mov pgs_call_start@gottpoff(%rip), %rax\n"
        "mov %rdx, %fs:16(%rax)\n mov %r10, %rdx\n"
        "1: mov pgs_call_start@gottpoff(%rip), %rax\n"
        "mov (%rsp), %r10\n mov %r10, %fs:(%rax)\n lea 8(%rsp), %r10\n mov %r10, %fs:8(%rax)\n"
        "jmp *16(%r11)\n"));
#elif defined(__aarch64__)
__asm__(".hidden pgs_export_note_caller\n" PGS_ASSEMBLE("pgs_export_note_caller", PGS_LANDING_PAD
        "adrp x9, :gottprel:pgs_call_start\n ldr x9, [x9, :gottprel_lo12:pgs_call_start]\n"
        "mrs x10, tpidr_el0\n str x30, [x10, x9]\n ldr x17, [x16, 16]\n br x17\n"));
#endif
/* clang-format on */

static void *choose_target(const struct pgs_export *exported)
{
    void *next = pgs_next_symbol(exported->name);
    struct pgs_object host;
    if (!pgs_find_host(&host))
        return !next && program_asked_for_pgshim() ? exported->own : next;
    if (pgs_abi_of(&host) != pgs_built_abi) {
        if (!pgs_is_in_stub(next))
            pgs_idle_beside_other_mpi();
        return next;
    }
    if (!starts_or_ends_mpi(exported->name))
        return (aside && next) || pgs_is_in_stub(next) ? next : exported->own;
    /* In C these take the same arguments in every MPI, and what looks like a stub may be a tool. */
    return *exported->name == 'm' && pgs_is_in_stub(next) ? next : exported->own;
}

/* For a program that has looked a name up to see whether there is an MPI. */
static int fail_for_lack_of_mpi(void)
{
    return MPI_ERR_OTHER;
}

/* Saves the registers that can hold an argument, none of which is a floating-point number in MPI,
 * calls pgs_export_bind, and jumps to what that returns. */
void pgs_export_first_call(void);
/* clang-format off */
#if defined(__x86_64__)
__asm__(".hidden pgs_export_first_call\n" PGS_ASSEMBLE("pgs_export_first_call", PGS_LANDING_PAD
        ".irp r, rdi, rsi, rdx, rcx, r8, r9, rax\n push %\\r\n .cfi_adjust_cfa_offset 8\n .endr\n"
        "mov %r11, %rdi\n call pgs_export_bind\n mov %rax, %r11\n"
        ".irp r, rax, r9, r8, rcx, rdx, rsi, rdi\n pop %\\r\n .cfi_adjust_cfa_offset -8\n .endr\n"
        "jmp *%r11\n"));
#elif defined(__aarch64__)
__asm__(".hidden pgs_export_first_call\n" PGS_ASSEMBLE("pgs_export_first_call", PGS_LANDING_PAD
        "stp x29, x30, [sp, -80]!\n .cfi_def_cfa_offset 80\n .cfi_offset 29, -80\n .cfi_offset 30, -72\n"
        "stp x0, x1, [sp, 16]\n stp x2, x3, [sp, 32]\n stp x4, x5, [sp, 48]\n stp x6, x7, [sp, 64]\n"
        "mov x0, x16\n bl pgs_export_bind\n mov x17, x0\n"
        "ldp x0, x1, [sp, 16]\n ldp x2, x3, [sp, 32]\n ldp x4, x5, [sp, 48]\n ldp x6, x7, [sp, 64]\n"
        "ldp x29, x30, [sp], 80\n .cfi_restore 29\n .cfi_restore 30\n .cfi_def_cfa_offset 0\n"
        "br x17\n"));
#endif
/* clang-format on */

__attribute__((used)) void *pgs_export_bind(struct pgs_export *exported)
{
    const int saved_errno = errno;
    void *target = choose_target(exported);
#ifdef PGS_JUMP
    if (target == exported->own && pgs_sites_wanted) {
        exported->target = (void *)pgs_export_note_caller;
        errno = saved_errno;
        return exported->address;
    }
#endif
    if (target)
        exported->target = target;
    else
        pgs_idle_without_mpi(exported->name);
    errno = saved_errno;
    return target ? target : (void *)fail_for_lack_of_mpi;
}

void pgs_exports_reset(void)
{
#ifdef PGS_JUMP
    for (struct pgs_export *exported = pgs_exports; exported < pgs_exports_end; exported++)
        exported->target = (void *)pgs_export_first_call;
#endif
}

void pgs_exports_step_aside(void)
{
    aside = true;
    pgs_exports_reset();
}
