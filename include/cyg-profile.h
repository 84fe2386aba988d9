/* cyg-profile.h: lets a program choose which of its calls cyglaunch writes to a text log.
 * For C and C++, with nothing to link. Run alone, the program logs nothing. See cyg-profile(3).
 * Names that end in an underscore are private. */
#ifndef CYG_PROFILE_H
#define CYG_PROFILE_H

#include <elf.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CYGPROFILE_MAX_NAME_ 100
#define CYGPROFILE_MAX_PID_DIGITS_ 10

/* None of this shows as a call in the log. */
#define CYGPROFILE_INLINE_                                                                         \
    static __inline__ __attribute__((__always_inline__, __no_instrument_function__, __unused__))
#define CYGPROFILE_ONE_PER_MODULE_ __attribute__((__weak__, __visibility__("hidden"), __used__))

/* cyglaunch reads the first two fields. */
struct cygprofile_state_ {
    unsigned switches_; /* Odd while logging. */
    char pattern_[CYGPROFILE_MAX_NAME_ + 1];
    char name_[CYGPROFILE_MAX_NAME_ / 2 * CYGPROFILE_MAX_PID_DIGITS_ + 1];
};

/* An ELF note, which stripping keeps. Each offset counts from its own place. */
struct cygprofile_note_ {
    Elf64_Nhdr header_;
    char owner_[12];
    int notify_, home_;
};

/* NOLINTBEGIN(misc-definitions-in-headers) */
extern struct cygprofile_state_ cygprofile_shared_;
__attribute__((__weak__, __visibility__("default"))) struct cygprofile_state_ cygprofile_shared_;

extern struct cygprofile_state_ *cygprofile_home_;
CYGPROFILE_ONE_PER_MODULE_ struct cygprofile_state_ *cygprofile_home_ = &cygprofile_shared_;

/* cyglaunch holds the thread here while it reads the state. The nops are room for its probe. */
void cygprofile_notify_(const struct cygprofile_state_ *state_);
CYGPROFILE_ONE_PER_MODULE_ __attribute__((__noinline__, __no_instrument_function__)) void
cygprofile_notify_(const struct cygprofile_state_ *state_)
{
    __asm__ __volatile__("nop; nop; nop; nop; nop; nop; nop; nop; nop; nop"
                         :
                         : "r"(state_)
                         : "memory");
}
/* NOLINTEND(misc-definitions-in-headers) */

/* The state that one of the notes from `at_` to `end_` leads to, or else `otherwise_`. */
CYGPROFILE_INLINE_ struct cygprofile_state_ *cygprofile_noted_(const char *at_, const char *end_,
                                                               struct cygprofile_state_ *otherwise_)
{
    struct cygprofile_note_ note_;
    while (at_ + sizeof note_ <= end_) {
        __builtin_memcpy(&note_, at_, sizeof note_);
        if (note_.header_.n_type == 1 && note_.header_.n_namesz == sizeof "cygprofile" &&
            __builtin_memcmp(note_.owner_, "cygprofile", sizeof "cygprofile") == 0) {
            __builtin_memcpy(&otherwise_, at_ + sizeof note_ - sizeof note_.home_ + note_.home_,
                             sizeof(void *));
            break;
        }
        at_ += sizeof note_.header_ + ((note_.header_.n_namesz + 3) & ~3U) +
               ((note_.header_.n_descsz + 3) & ~3U);
    }
    return otherwise_;
}

/* An executable exports no symbol to the libraries that it opens later, so they find its state by
 * its note. Only code that uses the calls has one. */
CYGPROFILE_INLINE_ struct cygprofile_state_ *cygprofile_find_(void)
{
    struct cygprofile_state_ *state_ = cygprofile_home_;
    unsigned long address_ = getauxval(AT_PHDR), count_ = getauxval(AT_PHNUM), i_;
    const Elf64_Phdr *segments_;
    const char *table_;
    __asm__ __volatile__(".ifndef .Lcygprofile_note_\n"
                         ".pushsection .note.cygprofile, \"a\", %%note\n"
                         ".balign 4\n"
                         ".Lcygprofile_note_: .long 11, 8, 1\n"
                         ".asciz \"cygprofile\"\n"
                         ".balign 4\n"
                         ".long cygprofile_notify_ - .\n"
                         ".long cygprofile_home_ - .\n"
                         ".popsection\n"
                         ".endif"
                         :
                         :);
    __builtin_memcpy(&segments_, &address_, sizeof address_);
    __builtin_memcpy(&table_, &address_, sizeof address_);
    /* The loader needs PT_PHDR to come first. A program with none is static. */
    for (i_ = 1; i_ < count_ && segments_[0].p_type == PT_PHDR; i_++)
        if (segments_[i_].p_type == PT_NOTE && segments_[i_].p_align == 4) {
            const char *notes_ = table_ + (segments_[i_].p_vaddr - segments_[0].p_vaddr);
            state_ = cygprofile_noted_(notes_, notes_ + segments_[i_].p_filesz, state_);
        }
    return state_;
}

/* Starts logging. After a disable, overwrites a log of the same name. */
CYGPROFILE_INLINE_ void cygprofile_enable(void)
{
    struct cygprofile_state_ *state_ = cygprofile_find_();
    if (!(__atomic_fetch_or(&state_->switches_, 1, __ATOMIC_SEQ_CST) & 1))
        cygprofile_notify_(state_);
}

/* Stops logging. */
CYGPROFILE_INLINE_ void cygprofile_disable(void)
{
    struct cygprofile_state_ *state_ = cygprofile_find_();
    unsigned switches_ = __atomic_load_n(&state_->switches_, __ATOMIC_SEQ_CST);
    if (switches_ & 1 && __sync_bool_compare_and_swap(&state_->switches_, switches_, switches_ + 1))
        cygprofile_notify_(state_);
}

/* Non-zero while logging. */
CYGPROFILE_INLINE_ int cygprofile_isenabled(void)
{
    return __atomic_load_n(&cygprofile_find_()->switches_, __ATOMIC_SEQ_CST) & 1;
}

/* Names the next log; %d stands for the pid. Returns 0, -1 while logging, or -2 for a name of over
 * 100 characters. */
CYGPROFILE_INLINE_ int cygprofile_setfilename(const char *name_)
{
    unsigned long size_ = name_ ? __builtin_strlen(name_) : 0;
    char *pattern_ = cygprofile_find_()->pattern_;
    if (cygprofile_isenabled())
        return -1;
    if (size_ > CYGPROFILE_MAX_NAME_)
        return -2;
    __builtin_memcpy(pattern_, size_ ? name_ : "", size_ + 1);
    return 0;
}

/* The log's name, with the pid filled in. It holds until the next call. */
CYGPROFILE_INLINE_ char *cygprofile_getfilename(void)
{
    struct cygprofile_state_ *state_ = cygprofile_find_();
    const char *from_ = state_->pattern_[0] ? state_->pattern_ : "cyglog.%d";
    char *to_ = state_->name_;
    while (*from_)
        if (from_[0] == '%' && from_[1] == 'd') {
            to_ += __builtin_snprintf(to_, CYGPROFILE_MAX_PID_DIGITS_ + 1, "%d", getpid());
            from_ += 2;
        } else {
            *to_++ = *from_++;
        }
    *to_ = '\0';
    return state_->name_;
}

#ifdef __cplusplus
}
#endif

#endif
