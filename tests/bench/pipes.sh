# shellcheck shell=bash disable=SC2016,SC2154,SC2034 # run sets the variables and expands the commands.
# Jobs between pipes. "A reader" is a loop of blocking 128 KiB reads.
prepare=:
compare rate "write | read, page references" 10 \
    '$bin/pipe-write | $bin/pipe-read --seconds .5 --json | get_field bytes_per_second' \
    'peer (article):$on_cpu0 ./peer article-write | $on_cpu1 ./peer article-read 500'
compare rate "write --text y into a reader" 2 '$bin/pipe-write --text y | ./peer read 500' \
    'gnu/yes:gnu/yes | ./peer read 500'
compare rate "write --random into a reader" 3 '$bin/pipe-write --random | ./peer read 500' \
    'openssl:openssl enc -aes-128-ctr -K 00 -iv 00 </dev/zero | ./peer read 500'
compare rate "a generator on Writer into a reader" 2 '$bin/tests/generator writer 2000 | ./peer read' \
    'peer (write):$bin/tests/generator write 500 | ./peer read'

# compare_relays KIND NAME TARGET FUNCTION [OPTION]...: the function runs its arguments as a stage of a pipeline.
compare_relays() { compare "$1" "$2" "$3" "$4 \$bin/meter -f ${*:5}" "pv:$4 pv -f" "gnu/cat:$4 gnu/cat"; }

prepare='touch_memory 256'
relay_yes() { gnu/yes | "$@" | ./peer read 500; }
compare_relays rate "meter between yes and a reader" - relay_yes
compare_relays rate "meter --zero-copy there" - relay_yes --zero-copy
relay_on_one_cpu() { $on_cpu0 gnu/yes | $on_cpu0 "$@" | $on_cpu0 ./peer read 500; }
compare_relays rate "meter there, all on one CPU" - relay_on_one_cpu
relay_writes() { ./peer write "$write_size" | "$@" | ./peer read 500; }
write_size=131072 compare_relays rate "meter behind writes of 128 KiB" - relay_writes
write_size=4096 compare_relays rate "meter behind writes of 4 KiB" - relay_writes
relay_to_socket() { ./peer write 131072 | ./peer tcp 500 "$@"; }
compare_relays rate "meter from a pipe to a loopback socket" - relay_to_socket

prepare='[[ -e text ]] || seq 5000000 >text'
time_cpu_behind_sed() { sed s/1/x/ text | ./peer cpu seconds "$@" | ./peer read >/dev/null && cat seconds; }
compare_relays seconds "meter behind sed, CPU time" 2 time_cpu_behind_sed
relay_gzip() { gzip -1 <text | "$@" | gzip -d >/dev/null; }
compare_relays time "meter inside gzip -1 | gzip -d" - relay_gzip
compare rate "meter -l on a file of short lines" 4 '$bin/meter -fl text text text text | ./peer read' \
    'pv:pv -fl text text text text | ./peer read'
prepare='create_file 512M 512M; cache_files 512M; [[ -d tree ]] || { mkdir tree; split -a 3 -b 100K 512M tree/; }'
relay_tar() { tar c tree | "$@" | tar t >/dev/null; }
compare_relays time "meter inside tar c | tar t" - relay_tar
rm -rf tree

prepare='touch_memory 256'
compare rate "pipe-buffer -m 16M between yes and a reader" 3 'relay_yes $bin/pipe-buffer -q -m 16M' \
    'mbuffer:relay_yes mbuffer -q -m 16M'
relay_burst() { { head -c 50M /dev/zero && sleep .5 && head -c 50M /dev/zero; } | "$@" | ./peer busy-read 105 999; }
round_count=3 compare time "pipe-buffer, bursts into a reader of 100 MiB/s" 1 \
    'relay_burst $bin/pipe-buffer -q -m 256M' 'mbuffer:relay_burst mbuffer -q -m 256M'
# send_over_tcp PROGRAM PRODUCER: a receiver and a sender on loopback. Prints their elapsed and CPU seconds.
send_over_tcp() {
    local port=$((10000 + RANDOM % 20000)) TIMEFORMAT='%R %U %S'
    { time {
        "$1" -q -s 128k -m 256M -I $port >/dev/null &
        until grep -q ":$(printf %04X $port) 0*:0000 0A" /proc/net/tcp; do kill -0 $! || return; done
        "$2" | "$1" -q -s 128k -m 256M -O 127.0.0.1:$port && wait $!
    }; } 2>&1
}
get_elapsed() { awk '{ print $1 }'; }
get_cpu_time() { awk '{ print $2 + $3 }'; }
splice_zeros() { new/pipe-write --zero --bytes 2G; }
write_zeros() { dd if=/dev/zero bs=1M count=2048 status=none; }
# compare_tcp NAME TARGET PRODUCER FILTER
compare_tcp() {
    round_count=3 compare seconds "$1" "$2" "send_over_tcp \$bin/pipe-buffer $3 | $4" \
        "mbuffer:send_over_tcp mbuffer $3 | $4"
}
compare_tcp "pipe-buffer, 2 GiB over TCP" 1.4 splice_zeros get_elapsed
compare_tcp "pipe-buffer over TCP, CPU time" 1 splice_zeros get_cpu_time
compare_tcp "pipe-buffer over TCP, behind dd" - write_zeros get_elapsed
compare rate "meter from yes to two readers" 2 'relay_yes $bin/meter -f -o - -o >(./peer read 500 >/dev/null); wait' \
    'gnu/tee:relay_yes gnu/tee >(./peer read 500 >/dev/null); wait'
require_below "meter between two pipes, peak memory" 32 MiB \
    '{ gnu/yes | $bin/meter --json | ./peer read 500 >/dev/null; } 2>&1 | get_peak_mib'

prepare=:
time_cpu_of_watching() {
    sh -c 'new/meter -qL 1M -Ss 3M /dev/zero | cat | cat | cat | cat | cat | cat | cat | cat | cat' >/dev/null &
    sleep .1
    ./peer cpu seconds "$bin/pipe-top" --follow $! >/dev/null
    awk '{ print 100 * $1 / 2.9 }' seconds
}
require_below "pipe-top watching ten stages" 2 '% CPU' time_cpu_of_watching
