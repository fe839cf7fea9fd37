/* Preloaded into Python, this counts the allocations that dtcore's kernels make, fails one of them on request, and
   tells how many are still live. Other callers are left alone. */
#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), __libc_free(void *);

enum { MAX_KERNELS = 512, SLOTS = 1 << 16 };
static struct { uintptr_t start, end; } kernels[MAX_KERNELS];
static struct block { void *memory; struct block *next; } *blocks[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int n_kernels;
long n_made, n_live, fail_at = -1;

static int note_kernel(struct dl_phdr_info *library, size_t size, void *unused) {
    for (int i = 0; strstr(library->dlpi_name, "dtcore/kernels/") && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && n_kernels < MAX_KERNELS) {
            kernels[n_kernels].start = library->dlpi_addr + segment->p_vaddr;
            kernels[n_kernels].end = kernels[n_kernels].start + segment->p_memsz;
            n_kernels++;
        }
    }
    return 0;
}

/* Begin to watch the kernels that have been imported. */
void watch(void) { dl_iterate_phdr(note_kernel, NULL); }

static int is_kernel(void *caller) {
    for (int i = 0; i < n_kernels; i++)
        if (kernels[i].start <= (uintptr_t)caller && (uintptr_t)caller < kernels[i].end) return 1;
    return 0;
}

static int fails(void) { return __atomic_fetch_add(&n_made, 1, __ATOMIC_SEQ_CST) == fail_at; }

static void *remember(void *memory) {
    struct block *block = __libc_malloc(sizeof *block), **slot = &blocks[(uintptr_t)memory / 16 % SLOTS];
    pthread_mutex_lock(&lock);
    *block = (struct block){memory, *slot};
    *slot = block;
    n_live++;
    pthread_mutex_unlock(&lock);
    return memory;
}

static void forget(void *memory) {
    pthread_mutex_lock(&lock);
    for (struct block **link = &blocks[(uintptr_t)memory / 16 % SLOTS], *block; (block = *link); link = &block->next) {
        if (block->memory == memory) {
            *link = block->next;
            __libc_free(block);
            n_live--;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

void *malloc(size_t size) {
    if (!is_kernel(__builtin_return_address(0))) return __libc_malloc(size);
    return fails() ? NULL : remember(__libc_malloc(size));
}

void *calloc(size_t n, size_t size) {
    if (!is_kernel(__builtin_return_address(0))) return __libc_calloc(n, size);
    return fails() ? NULL : remember(__libc_calloc(n, size));
}

void *realloc(void *memory, size_t size) {
    if (!is_kernel(__builtin_return_address(0))) return __libc_realloc(memory, size);
    if (fails()) return NULL;
    forget(memory);
    return remember(__libc_realloc(memory, size));
}

void free(void *memory) {
    if (n_kernels) forget(memory);
    __libc_free(memory);
}
