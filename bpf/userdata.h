// Reading the traced process's memory. A BPF program cannot fault a page in, so each read has a fallback.
#pragma once

#include "maps.h"

#define MAX_VECTOR 1024

INLINE s64 user_s64(u64 address, s64 fallback)
{
	s64 value;

	return bpf_probe_read_user(&value, sizeof(value), (void *)address) ? fallback : value;
}

INLINE s64 user_u32(u64 address, s64 fallback)
{
	u32 value;

	return bpf_probe_read_user(&value, sizeof(value), (void *)address) ? fallback : value;
}

// user_text returns the length with the NUL, or an error. For an empty string, older kernels' helper returns 0.
INLINE long user_text(char *text, u32 size, u64 address)
{
	return bpf_probe_read_user_str(text, size, (void *)address) ?: 1;
}

// user_word reads element index of an array of pointers or longs.
GLOBAL s64 user_word(u64 array, u64 index, u32 compat)
{
	return compat ? user_u32(array + index * 4, NONE) : user_s64(array + index * 8, NONE);
}

// vector_size sums the lengths in an array of struct iovec, or gives NONE.
GLOBAL s64 vector_size(u64 vector, u64 count, u32 compat)
{
	s64 sum = 0;

	if (count > MAX_VECTOR)
		return NONE;
#pragma nounroll
	for (u64 i = 0; i < MAX_VECTOR && i != count; i++) {
		s64 length = user_word(vector, 2 * i + 1, compat);
		if (length < 0)
			return NONE;
		sum += length;
	}
	return sum;
}

INLINE bool has_bytes(const char *text, const char *wanted, const int length)
{
	u8 difference = 0;

#pragma unroll
	for (int i = 0; i < length; i++)
		difference |= text[i] ^ wanted[i];
	return !difference;
}

#define HAS_PREFIX(text, prefix) has_bytes(text, prefix, sizeof(prefix) - 1)
#define EQUALS(text, word) has_bytes(text, word, sizeof(word))
