/* Tells which MPI a program needs, before it runs. */
#ifndef PGS_TOOLS_PROGRAM_ABI_H
#define PGS_TOOLS_PROGRAM_ABI_H

struct abi {
    const char *name; /* of its directory */
    const char *title;
    const char *library; /* an extended regular expression for the start of its file's name */
};

#define ABIS 3
extern const struct abi abis[ABIS];

/* By the libraries that it is linked to; NULL for a script, or a program that loads MPI later. */
const struct abi *abi_of_program(const char *program);

#endif
