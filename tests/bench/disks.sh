# shellcheck shell=bash disable=SC2016,SC2154,SC2034 # run sets the variables and expands the commands.
# Jobs that write a block device.
if ((EUID != 0)); then
    finish_row "skipped: they need root" "the rows on a loop device" - - '' - - -
    return
fi

prepare='create_file 256M 256M; cache_files 256M; attach_disk; sync -f .'
write_with_dd='gnu/dd of=disk bs=4M iflag=fullblock conv=fsync'
pipe_image() { dd if=256M bs=32K status=none | "$@"; }
compare time "meter, an image from a pipe to a device" 1 'pipe_image $bin/meter -f -o disk' \
    'gnu/dd:pipe_image $write_with_dd' 'gnu/dd direct:pipe_image $write_with_dd oflag=direct'
compare_uncached() { blockdev --flushbufs disk && cmp -n 256M 256M disk; }
compare time "meter --verify, an image to a device" 1.5 '$bin/meter -f --verify -o disk 256M' \
    'gnu/dd and cmp:$write_with_dd if=256M && compare_uncached' \
    'gnu/dd direct, cmp:$write_with_dd if=256M oflag=direct && compare_uncached'
# A third each of random bytes, text and zeros.
create_image() {
    { head -c 128M 256M && seq 20000000 | head -c 128M && head -c 128M /dev/zero; } >os.img
    zstd -q os.img && xz -0 -T0 -k os.img
}
if command -v zstd xz >/dev/null; then
    prepare='create_file 256M 256M; [[ -e os.img ]] || create_image; cache_files os.img.*; attach_disk; sync -f .'
    flash_zstd='$bin/meter -f --decompress -o disk os.img.zst'
    compare time "meter --decompress, zstd image / bmaptool" 3 "$flash_zstd" \
        'bmaptool:bmaptool copy --nobmap os.img.zst disk'
    compare time "meter --decompress, zstd image / dd" 1.5 "$flash_zstd" \
        'gnu/dd:zstd -dc os.img.zst | $write_with_dd oflag=direct'
    round_count=3 compare time "meter --decompress, xz image" 0.77 '$bin/meter -f --decompress -o disk os.img.xz' \
        'xz (no write):xz -dc -T0 os.img.xz >/dev/null'
fi
prepare='attach_disk; sync -f .'
round_count=3 compare time "filling and checking a device" 2 \
    '$bin/pipe-write --random --bytes 512M >disk && $bin/uringcat disk | $bin/pipe-read --verify >&2' \
    'badblocks and sync:badblocks -w -t random disk && sync disk'
detach_disk
