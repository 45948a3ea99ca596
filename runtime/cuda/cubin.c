/* Reads an entry's declarations from a cubin, which is an ELF file. NVIDIA does not publish the
 * attributes in its .nv.info sections; `cuobjdump -elf` prints them under the names used here. */
#include "runtime/cuda/entry.h"

#include "runtime/base/arithmetic.h"
#include "runtime/cuda/elf.h"

#include <string.h>

enum {
    SYMBOL_IS_ENTRY = 0x10, /* in st_other */
    FORMAT_SIZED = 4,       /* of an attribute whose header is followed by its value */
    EIATTR_MAX_THREADS = 0x05,
    EIATTR_REQNTID = 0x10,
    EIATTR_KPARAM_INFO = 0x17,
    EIATTR_REGCOUNT = 0x2f,
    EIATTR_CTA_PER_CLUSTER = 0x3d,
    EIATTR_EXPLICIT_CLUSTER = 0x3e,
    EIATTR_KPARAM_INFO_V2 = 0x45,
    /* From sm_90 on, an entry's shared section includes these bytes, which the system keeps and
     * which a block's limit does not count. */
    RESERVED_SHARED_BYTES = 1024
};

#define FAIL_CUBIN(why) FAIL(MILLRACE_ERROR_COMPILE, "the cubin is damaged: %s", why)

typedef struct cubin {
    source_bytes file;
    elf_header header;
} cubin;

static bool is_inside(const cubin *c, uint64_t offset, uint64_t size)
{
    return offset <= c->file.size && size <= c->file.size - offset;
}

/* An index past the table gives an empty section. */
static elf_section section_at(const cubin *c, size_t index)
{
    elf_section section = {0};
    if (index < c->header.e_shnum)
        memcpy(&section, c->file.data + c->header.e_shoff + index * sizeof section, sizeof section);
    return section;
}

static source_bytes contents_of(const cubin *c, elf_section section)
{
    if (section.sh_type == SHT_NOBITS || !is_inside(c, section.sh_offset, section.sh_size))
        return (source_bytes){0};
    return (source_bytes){c->file.data + section.sh_offset, section.sh_size};
}

/* Returns "" for a string that does not lie in its table. */
static const char *string_at(const cubin *c, size_t table, size_t offset)
{
    source_bytes strings = contents_of(c, section_at(c, table));
    bool whole = offset < strings.size && strings.data[strings.size - 1] == 0;
    return whole ? (const char *)strings.data + offset : "";
}

/* Returns the section that is named `prefix` and then `rest`, or an empty one. */
static elf_section find_section(const cubin *c, const char *prefix, const char *rest)
{
    for (size_t i = 0; i < c->header.e_shnum; i++) {
        const char *name = string_at(c, c->header.e_shstrndx, section_at(c, i).sh_name);
        if (strncmp(name, prefix, strlen(prefix)) == 0 && strcmp(name + strlen(prefix), rest) == 0)
            return section_at(c, i);
    }
    return (elf_section){0};
}

/* The driver is given the same bytes, and may trust these offsets. */
static millrace_status read_header(cubin *c)
{
    elf_header *header = &c->header;
    if (c->file.size < sizeof *header)
        return FAIL_CUBIN("it is cut short");
    memcpy(header, c->file.data, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_CUDA)
        return FAIL(MILLRACE_ERROR_COMPILE, "the CUDA code is an ELF file, but not for a GPU; "
                                            "`nvcc -cubin` makes a cubin");
    if (header->e_type != ET_EXEC)
        return FAIL(MILLRACE_ERROR_COMPILE, "the cubin is not linked; compile it without -rdc");
    if (header->e_shentsize != sizeof(elf_section) ||
        !is_inside(c, header->e_shoff, header->e_shnum * sizeof(elf_section)) ||
        !is_inside(c, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize))
        return FAIL_CUBIN("it is cut short");
    for (size_t i = 0; i < header->e_shnum; i++) {
        elf_section section = section_at(c, i);
        if (section.sh_type != SHT_NOBITS && !is_inside(c, section.sh_offset, section.sh_size))
            return FAIL_CUBIN("a section lies outside it");
    }
    return MILLRACE_OK;
}

/* Gives the entry's name, and its index among the symbols. */
static millrace_status choose_entry(const cubin *c, const char *name, const char **found,
                                    uint32_t *index)
{
    char known[STATUS_TEXT_SIZE] = "";
    size_t matches = 0;
    elf_section table = find_section(c, ".symtab", "");
    source_bytes symbols = contents_of(c, table);
    for (uint32_t i = 0; i < symbols.size / sizeof(elf_symbol); i++) {
        elf_symbol symbol;
        memcpy(&symbol, symbols.data + i * sizeof symbol, sizeof symbol);
        if ((symbol.st_info & STT_MASK) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_ENTRY))
            continue;
        const char *own = string_at(c, table.sh_link, symbol.st_name);
        text_append(known, sizeof known, "%s\"%.512s\"", *known ? ", " : "", own);
        if (!name || (matches == 0 && strcmp(own, name) == 0)) {
            *found = own;
            *index = i;
            matches++;
        }
    }
    return matches == 1 ? MILLRACE_OK : cuda_fail_entry(name, known);
}

/* The value of a parameter's attribute has its ordinal and offset in word 1, its size in word 2. */
static millrace_status note_parameter(const uint32_t value[3], uint32_t size, cuda_entry *entry)
{
    uint32_t ordinal = value[1] & UINT16_MAX, offset = value[1] >> 16;
    if (ordinal >= CUDA_MOST_PARAMETERS)
        return FAIL(MILLRACE_ERROR_COMPILE, "the entry has too many parameters");
    entry->parameter_sizes[ordinal] = size;
    entry->parameter_count = (uint32_t)larger(entry->parameter_count, ordinal + 1);
    entry->parameter_bytes = larger(entry->parameter_bytes, (uint64_t)offset + size);
    return MILLRACE_OK;
}

static millrace_status note_attribute(uint8_t kind, const uint32_t value[3], uint32_t symbol,
                                      cuda_entry *entry)
{
    if (kind == EIATTR_KPARAM_INFO)
        return note_parameter(value, value[2] >> 18, entry);
    if (kind == EIATTR_KPARAM_INFO_V2)
        return note_parameter(value, value[2] & UINT16_MAX, entry);
    if (kind == EIATTR_REQNTID)
        memcpy(entry->required_block, value, sizeof entry->required_block);
    if (kind == EIATTR_MAX_THREADS)
        entry->most_threads = smaller((uint64_t)value[0] * value[1], UINT32_MAX) * value[2];
    if (kind == EIATTR_REGCOUNT && value[0] == symbol)
        entry->registers = value[1];
    entry->has_clusters |= kind == EIATTR_CTA_PER_CLUSTER || kind == EIATTR_EXPLICIT_CLUSTER;
    return MILLRACE_OK;
}

static millrace_status read_attributes(source_bytes info, uint32_t symbol, cuda_entry *entry)
{
    struct {
        uint8_t format, kind;
        uint16_t size;
    } header;
    for (size_t at = 0; info.size - at >= sizeof header;) {
        memcpy(&header, info.data + at, sizeof header);
        at += sizeof header;
        size_t size = header.format == FORMAT_SIZED ? header.size : 0;
        if (size > info.size - at)
            return FAIL_CUBIN("an attribute is cut short");
        uint32_t value[3] = {0};
        memcpy(value, info.data + at, smaller(size, sizeof value));
        at += size;
        TRY(note_attribute(header.kind, value, symbol, entry));
    }
    return MILLRACE_OK;
}

millrace_status cubin_read_entry(source_bytes bytes, const char *name, arena *kept,
                                 cuda_entry *entry)
{
    cubin c = {.file = bytes};
    uint32_t symbol = 0;
    const char *found = "";
    TRY(read_header(&c));
    TRY(choose_entry(&c, name, &found, &symbol));
    entry->name = arena_copy_text(kept, found);
    if (!entry->name)
        return FAIL_HOST_MEMORY("a shader");
    /* Version 8 of the format, which CUDA 13 writes, moved the architecture up by a byte. */
    entry->architecture = c.header.e_flags >> (c.header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
    entry->shared_size = smaller(find_section(&c, ".nv.shared.", found).sh_size, UINT32_MAX);
    if (entry->architecture >= 90 && entry->shared_size >= RESERVED_SHARED_BYTES)
        entry->shared_size -= RESERVED_SHARED_BYTES;
    source_bytes own = contents_of(&c, find_section(&c, ".nv.info.", found));
    if (own.size == 0)
        return FAIL_CUBIN("the entry has no attributes");
    TRY(read_attributes(contents_of(&c, find_section(&c, ".nv.info", "")), symbol, entry));
    return read_attributes(own, symbol, entry);
}
