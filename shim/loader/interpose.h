/* Each MPI name that pgshim exports is a single jump through a pointer. The first call chooses
 * where that leads: to pgshim's own function, or straight to the next definition of the name. No
 * register changes on the way, so the arguments arrive as they were, whatever their types and
 * number. */
#ifndef PGS_SHIM_LOADER_INTERPOSE_H
#define PGS_SHIM_LOADER_INTERPOSE_H

#include "core/base.h"

/* One for each exported name. The assembler lays these out, one after the other. */
struct pgs_export {
    void *_Atomic target;
    void *address; /* of the jump */
    void *own;
    const char *name;
};

extern struct pgs_export pgs_exports[] __asm__("__start_pgs_exports")
    __attribute__((weak, visibility("hidden")));
extern struct pgs_export pgs_exports_end[] __asm__("__stop_pgs_exports")
    __attribute__((weak, visibility("hidden")));

/* NULL for a name that pgshim does not export. */
struct pgs_export *pgs_export_named(const char *name);

/* Makes each name choose again at its next call. */
void pgs_exports_reset(void);

/* From now on all calls go straight on, but those that start or end MPI. */
void pgs_exports_step_aside(void);

/* Whether any object's calls can reach pgshim, as they do after a preload. */
bool pgs_exports_are_global(void);

/* The jump leaves its struct pgs_export in a scratch register, for pgs_export_first_call. */
#if defined(__x86_64__)
#define PGS_LANDING_PAD "endbr64\n"
#define PGS_JUMP(exported) "lea " exported "(%rip), %r11\n jmp *(%r11)\n"
#elif defined(__aarch64__)
#define PGS_LANDING_PAD "hint 34\n" /* bti c */
#define PGS_JUMP(exported) \
    "adrp x16, " exported "\n add x16, x16, :lo12:" exported "\n ldr x17, [x16]\n br x17\n"
#endif

/* clang-format off */
#define PGS_ASSEMBLE(name, code) \
    ".pushsection .text\n .balign 16\n .globl " name "\n .type " name ", %function\n" \
    name ":\n .cfi_startproc\n" code ".cfi_endproc\n .size " name ", . - " name "\n .popsection\n"

#ifdef PGS_JUMP
#define PGS_EXPORT_JUMP(symbol) \
    __asm__(PGS_ASSEMBLE(#symbol, ".Ljump_" #symbol ":\n" PGS_LANDING_PAD PGS_JUMP(".Lexport_" #symbol)) \
            ".pushsection .rodata\n .Lname_" #symbol ": .asciz \"" #symbol "\"\n .popsection\n" \
            ".pushsection pgs_exports, \"aw\"\n .balign 8\n .Lexport_" #symbol ":\n" \
            ".quad pgs_export_first_call, .Ljump_" #symbol ", pgs_own_" #symbol ", .Lname_" #symbol "\n" \
            ".popsection");
#else /* on other processors every call reaches pgshim's own function */
#define PGS_EXPORT_JUMP(symbol) \
    PGS_EXPORT __typeof__(pgs_own_##symbol) pgs_alias_##symbol __asm__(#symbol) \
        __attribute__((alias("pgs_own_" #symbol)));
#endif
/* clang-format on */

/* The head of pgshim's own function for a name that mpi.h declares:
 *     PGS_INTERPOSE(MPI_Free_mem)(void *base) { ... } */
#define PGS_INTERPOSE(symbol) PGS_INTERPOSE_RETURNING(int, symbol)
#define PGS_INTERPOSE_RETURNING(type, symbol) \
    __typeof__(symbol) pgs_own_##symbol;      \
    PGS_EXPORT_JUMP(symbol) __attribute__((used)) type pgs_own_##symbol

/* The same for a Fortran name, with its parameters. */
#define PGS_INTERPOSE_FORTRAN(symbol, ...) \
    void pgs_own_##symbol(__VA_ARGS__);    \
    PGS_EXPORT_JUMP(symbol) __attribute__((used)) void pgs_own_##symbol(__VA_ARGS__)

#endif
