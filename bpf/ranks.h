// The rank that a launcher such as mpirun or torchrun gives a process through its environment.
#pragma once

#include "userdata.h"

#define MAX_VARIABLES 2048
#define MAX_RANK_DIGITS 9

struct environment {
	u64 at, end;
	s32 ranks[RANK_VARIABLES];
	u64 mid_variable; // the last read filled the buffer, so the next one continues its variable
};

// parse_rank parses the digits from start to the end of the string, or returns NONE.
GLOBAL int parse_rank(const struct scratch *s, u32 start)
{
	int rank = 0;

	if (!s)
		return NONE;
	const char *digits = s->exec.text + start % 32;
	for (int i = 0; i <= MAX_RANK_DIGITS; i++) {
		u32 digit = digits[i] - '0';
		if (!digits[i] && i)
			return rank;
		if (digit > 9)
			break;
		rank = rank * 10 + digit;
	}
	return NONE;
}

#define MATCH(index, prefix)                  \
	if (HAS_PREFIX(s->exec.text, prefix)) \
	env->ranks[index] = parse_rank(s, sizeof(prefix) - 1)

// read_variable reads the next environment variable, and reports whether there was one.
GLOBAL int read_variable(struct environment *env, struct scratch *s)
{
	if (!env || !s || env->at >= env->end)
		return false;
	long length = user_text(s->exec.text, TEXT_MAX, env->at);
	if (length <= 0)
		return false;
	if (!env->mid_variable) {
		MATCH(0, "OMPI_COMM_WORLD_RANK=");
		MATCH(1, "PMIX_RANK=");
		MATCH(2, "PMI_RANK=");
		MATCH(3, "RANK=");
	}
	env->mid_variable = length == TEXT_MAX;
	env->at += length - env->mid_variable;
	return true;
}

// read_rank sets the thread's rank after an exec. Launchers nest, as torchrun does under srun, so a variable counts
// only when it differs from what the process inherited.
GLOBAL int read_rank(struct thread *t)
{
	struct mm_struct *mm = READ(current(), mm);
	struct environment env = {
		.at = READ(mm, env_start), .end = READ(mm, env_end), .ranks = {NONE, NONE, NONE, NONE}};
	struct scratch *s = scratch_of(SCRATCH_EXEC);

	if (!t)
		return 0;
#pragma nounroll
	for (int i = 0; i < MAX_VARIABLES && read_variable(&env, s); i++)
		;
	for (int i = RANK_VARIABLES - 1; i >= 0; i--) {
		if (env.ranks[i] != NONE && env.ranks[i] != t->member.launcher_ranks[i]) {
			t->member.origin.rank = env.ranks[i];
			t->member.leads_rank = true;
		}
		t->member.launcher_ranks[i] = env.ranks[i];
	}
	return 0;
}
