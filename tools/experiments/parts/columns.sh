# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with mmap-vs-uring and the other parts.
# The files that mmap-vs-uring reads, and how to make sure that they are cold, or do not fit in memory.

# make_files DIR BYTES makes 8 files. The list "all" names 5 unaligned columns in each, which cover nine tenths of it;
# part0 to part3 are its quarters, and query0 to query7 hold the columns of one file each.
make_files() {
    local stride=$(($2 / 8 / 5))
    local column="\$((column * $stride + 1237)) $((stride * 9 / 10 | 1))"
    require_space "$2"
    set_up "mkdir $1; for i in {0..7}; do $write --random --seed=\$i --bytes=$(($2 / 8)) >$1/\$i; done; sync $1/[0-7]"
    set_up "for i in {0..7}; do for column in {0..4}; do echo $column $1/\$i; done; done >$1/all"
    set_up "split -d -a 1 -l 10 $1/all $1/part; split -d -a 1 -l 5 $1/all $1/query"
}

# make_cold DIR prints a reason to skip the step if the files stay cached.
make_cold() {
    local cached
    cached=$(eval "$uringcat --evict --range=0:0 --json $(printf %q "$1")/[0-7]" 2>&1 | field cached_after_bytes)
    if [[ $cached != 0 ]]; then echo "not cold: the files stay in the page cache"; fi
}

make_warm() {
    make_cold "$1" >/dev/null
    eval "$mmapcat --checksum $(printf %q "$1")/[0-7]" >/dev/null
}

# Sets $scope to a command that runs another within MemoryMax, if systemd has one that really binds: on older setups of
# control groups it accepts the limit and ignores it.
find_memory_limit() {
    local manager cached
    scope=''
    command -v systemd-run >/dev/null || return 0
    eval "$write --random --bytes=128M" >"$work/probe"
    for manager in --user --system; do
        scope="systemd-run --quiet --no-ask-password $manager --scope -p"
        cached=$(eval "$scope MemoryMax=48M $mmapcat --evict --checksum --json $data/probe" 2>&1 |
            field cached_after_bytes) || cached=''
        if [[ $cached =~ ^[0-9]+$ ]] && ((cached < 64 << 20)); then break; fi
        scope=''
    done
    rm "$work/probe"
}
