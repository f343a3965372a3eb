# Sourced by the scripts that unpack parts of Debian 12 into the cache. apt works in a state of its own, so they need no
# root and install nothing.
# shellcheck shell=bash

mirror=${IOTRACE_TEST_MIRROR:-http://deb.debian.org}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/iotrace/guests

# begin_entry NAME ARCH [SCRIPT...] prints the entry and exits if these scripts have made it before. Otherwise it enters
# an empty folder, where `apt-get -c apt.conf` knows Debian's packages.
begin_entry() {
	local lock key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
	entry=$cache/$1-$(cat "$0" "${BASH_SOURCE[0]}" "${@:3}" | cksum | cut -d ' ' -f 1)
	mkdir -p "$cache"
	exec {lock}>"$cache/$1.lock"
	flock "$lock"
	if [[ -d $entry ]]; then
		echo "$entry"
		exit
	fi

	work=$(mktemp -d "$cache/partial.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit
	mkdir -p lists/partial archives/partial none
	touch status
	cat >sources.list <<END
deb $key $mirror/debian bookworm main
deb $key $mirror/debian-security bookworm-security main
END
	# The machine's own settings are still read, for its proxy, but its hooks are not run.
	cat >apt.conf <<END
#clear APT::Architectures;
#clear APT::Update;
#clear Acquire::IndexTargets::deb::DEP-11;
APT { Architecture "$2"; Architectures { "$2"; }; Default-Release ""; Sandbox::User "$(id -un)"; };
Acquire { Languages "none"; Retries "3"; };
Dir::Etc { SourceList "$work/sources.list"; SourceParts "$work/none"; PreferencesParts "$work/none"; };
Dir::State { Lists "$work/lists"; status "$work/status"; };
Dir::Cache "$work";
END
	apt-get -c apt.conf -qq --error-on=any update >&2
}

# finish_entry FOLDER makes that the entry, in place of older ones, and prints it.
finish_entry() {
	rm -rf "${entry%-*}"-*
	mv "$1" "$entry"
	echo "$entry"
}
