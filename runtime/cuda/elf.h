/* Describes the parts of a 64-bit ELF file that are read from a cubin. The names are those of the
 * ELF specification. Only Linux has a header for them. */
#ifndef RUNTIME_CUDA_ELF_H
#define RUNTIME_CUDA_ELF_H

#include <stdint.h>

#define ELF_MAGIC "\177ELF"

enum {
    EI_CLASS = 4,
    EI_ABIVERSION = 8,
    ELFCLASS64 = 2,
    ET_EXEC = 2,
    EM_CUDA = 190,
    SHT_NOBITS = 8,
    STT_FUNC = 2,
    STT_MASK = 0xf /* the bits of st_info that hold a symbol's type */
};

typedef struct elf_header {
    uint8_t e_ident[16];
    uint16_t e_type, e_machine;
    uint32_t e_version;
    uint64_t e_entry, e_phoff, e_shoff;
    uint32_t e_flags;
    uint16_t e_ehsize, e_phentsize, e_phnum, e_shentsize, e_shnum, e_shstrndx;
} elf_header;

typedef struct elf_section {
    uint32_t sh_name, sh_type;
    uint64_t sh_flags, sh_addr, sh_offset, sh_size;
    uint32_t sh_link, sh_info;
    uint64_t sh_addralign, sh_entsize;
} elf_section;

typedef struct elf_symbol {
    uint32_t st_name;
    uint8_t st_info, st_other;
    uint16_t st_shndx;
    uint64_t st_value, st_size;
} elf_symbol;

#endif
