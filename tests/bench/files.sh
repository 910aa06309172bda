# shellcheck shell=bash disable=SC2016,SC2154,SC2034 # run sets the variables and expands the commands.
# Jobs that read and copy files.
prepare='create_file 100 100'
for program in "meter -f" uringcat mmapcat; do
    compare seconds "$program, 100 bytes, whole process" 0.77 "./peer time 200 \$bin/$program 100" \
        'gnu/cat:./peer time 200 gnu/cat 100' 'cat:./peer time 200 cat 100'
done

prepare='create_file 1G 1G; cache_files 1G'
cached_peers=('gnu/cat:gnu/cat 1G | ./peer read' 'pv:pv -f 1G | ./peer read')
compare rate "meter, a cached file into a reader" - '$bin/meter -f 1G | ./peer read' "${cached_peers[@]}"
compare rate "mmapcat, the same" - '$bin/mmapcat 1G | ./peer read' "${cached_peers[@]}"
compare rate "meter --zero-copy, the same" 1 '$bin/meter -f --zero-copy 1G | ./peer read' "${cached_peers[@]}"
compare time "mmapcat --checksum, cached" 1.3 '$bin/mmapcat --checksum 1G' 'xxh128sum:xxh128sum 1G'
prepare='create_file 1G 1G; [[ -e same ]] || cp 1G same; cache_files 1G same'
compare time "meter --resume, all matches, cached" 0.7 '$bin/meter -q --resume -o same 1G' \
    'new/meter -qX:new/meter -qX same'
prepare='create_file 1G 1G; [[ -e same ]] || cp 1G same; cache_files 1G; evict_files same'
compare time "meter --resume, all matches, cold" 0.7 '$bin/meter -q --resume -o same 1G' \
    'new/meter -qX:new/meter -qX same'
rm -f same
prepare='create_file 256M 256M; cache_files 256M'
hash_stream() { dd if=256M bs=128K status=none | "$@" | ./peer read; }
hash_with_tee() { tee >(sha256sum >&2) && wait $!; }
round_count=3 compare time "meter --hash sha256 / tee" 3 'hash_stream $bin/meter -q --hash sha256' \
    'sha256sum:hash_stream hash_with_tee'
round_count=3 compare time "meter --hash sha256 / mbuffer" 2 'hash_stream $bin/meter -q --hash sha256' \
    'mbuffer:hash_stream mbuffer -q --hash sha256'

prepare='create_file 64M 64M; cache_files 64M'
compare seconds "offread, a cached 64 MiB file" 4 './peer time 5 $bin/offread 64M' \
    'malloc_read:./peer time 5 ./malloc_read 64M'

prepare='create_file 1G 1G; evict_files 1G'
measure_fio() {
    fio --name=read --filename=1G --readonly --rw=read --direct=1 --ioengine=io_uring --bs=1m --iodepth=16 --minimal |
        awk -F';' '{ printf "%.0f\n", $7 * 1024 }'
}
compare rate "uringcat, a cold file into a reader" 0.9 '$bin/uringcat --strict 1G | ./peer read' \
    'fio (no pipe):measure_fio' 'gnu/dd:gnu/dd if=1G bs=4M iflag=direct | ./peer read'
compare rate "meter, the same" 1 '$bin/meter -f 1G | ./peer read' 'gnu/cat:gnu/cat 1G | ./peer read'
create_ranges() { shuf -i 0-262143 -n 10000 --random-source=1G | awk '{ print $1 * 4096, 4096, "1G" }' >ranges; }
prepare='create_file 1G 1G; [[ -e ranges ]] || create_ranges; evict_files 1G'
compare time "uringcat, 10,000 cold ranges of 4 KiB" 2 '$bin/uringcat --strict --ranges ranges | ./peer read' \
    'peer (pread):./peer pread 1G <ranges | ./peer read'
require_below "uringcat, peak memory" 64 MiB '{ $bin/uringcat --json 1G | ./peer read >/dev/null; } 2>&1 | get_peak_mib'
rm -f 1G 64M

create_small_files() {
    [[ ! -d small ]] || return 0
    mkdir small && new/pipe-write --random --bytes 60000K | split -a 4 -b 4K - small/ && sync -f .
}
into_pipe() { ./peer time 1 "$@" small/*; }
prepare='create_small_files; cache_files small/*'
for program in "meter -f" uringcat; do
    compare seconds "$program, 15,000 cached small files" 2 "into_pipe \$bin/$program" 'gnu/cat:into_pipe gnu/cat'
done
prepare='create_small_files; evict_files small/*'
for program in "meter -f" uringcat; do
    round_count=3 compare seconds "$program, the same cold" 2.5 "into_pipe \$bin/$program" 'gnu/cat:into_pipe gnu/cat'
done
prepare='create_small_files; cache_files small/*; rm -f copy; touch_memory 128; names=(small/*)'
compare time "meter, cached small files into a file" 2 '$bin/meter -f "${names[@]}" >copy' \
    'gnu/cat:gnu/cat "${names[@]}" >copy'
rm -rf small

prepare='create_file 512M 512M; cache_files 512M; rm -f copy second; touch_memory 1100'
compare time "meter -o, file to file" 1 '$bin/meter -f -o copy 512M' 'gnu/cp:gnu/cp 512M copy'
# shellcheck disable=SC2002 # The pipe is what is measured.
copy_from_pipe() { gnu/cat 512M | "$@" >copy; }
compare_relays time "meter, pipe to file" - copy_from_pipe
compare time "meter, a file to two files" 1 '$bin/meter -f -o copy -o second 512M' 'gnu/tee:gnu/tee copy <512M >second'
prepare='[[ -e sparse ]] || ./peer extents 100 $((1 << 20)) $((2 << 30)) >sparse; rm -f copy; touch_memory 128'
compare time "meter -O, 200 GiB holding 100 MiB" 1 '$bin/meter -fO -o copy sparse' 'gnu/cp:gnu/cp sparse copy'
rm -f copy second sparse
