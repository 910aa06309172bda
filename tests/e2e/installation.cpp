// The installed tree. .ci/subproject tries the source tree as another project's subproject.
#include "sandbox.hpp"

namespace {

// Installing replaces the log from which `make uninstall` works, so the user's own is put back.
struct Installed : Sandbox {
    Installed() {
        cleanup_script = R"(log=$BUILD/meson-logs/install-log.txt; rm -f "$log"; [[ ! -e log ]] || mv log "$log")";
    }

    std::string install_and_run(const std::string& script) const {
        return run_and_capture(R"sh(cp "$BUILD/meson-logs/install-log.txt" log || true
            meson install -C "$BUILD" --no-rebuild --quiet --destdir "$PWD/root"
            bin=$(dirname "$(find "$PWD/root" -name pipe-write -type f -executable)"); PATH=$bin:$PATH
            )sh" + script);
    }
};

constexpr const char* not_for_installing = "the sanitizers' build is not for installing";

} // namespace

TEST_CASE_FIXTURE(Installed, EXCLUSIVE_TEST("the installed programs work under their own names, and uninstall")) {
    SKIP_UNLESS(!sanitized, not_for_installing);
    CHECK(install_and_run(R"sh(cd root
        pipe-write --random --bytes 5M | meter | uringcat | mmapcat | pipe-buffer -q | pipe-read --verify --json |
            get_field verified
        pipe-read --nonsense 2>&1 | sed -n 1p || true
        LD_PRELOAD=libm.so.6 offread --size 1 --json | get_field bytes
        penstock-offset --rounds 1 --size 64K --csv | grep -c ' offread --strict'
        . "$(find . -path '*completions/meter')"
        COMP_WORDS=(pipe-write --wait = s) COMP_CWORD=3; _penstock pipe-write; echo "${COMPREPLY[@]}"
        COMP_WORDS=(meter --stall) COMP_CWORD=1; _penstock meter; echo "${COMPREPLY[@]}"
        for page in "$SOURCE"/man/*.[137]; do find . -name "${page##*/}" | grep -q .; done
        ninja -C "$BUILD" uninstall >/dev/null; find . ! -type d)sh") ==
          "true\npipe-read: --nonsense: unknown option\n1\n12\nspin\n--stall-timeout\n");
}

TEST_CASE_FIXTURE(Installed, EXCLUSIVE_TEST("the manual's examples compile against the installed files, and work")) {
    SKIP_UNLESS(!sanitized, not_for_installing);
    write_file("f", random_bytes(3'000'000));
    CHECK(install_and_run(
              R"sh(export PKG_CONFIG_SYSROOT_DIR=$PWD/root PKG_CONFIG_PATH=$(dirname "$(find root -name penstock.pc)")
        export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
        awk '/^\/\/ .*\.cpp$/ { name = $2 } /^\.Ed/ { name = "" } name { gsub(/\\e/, "\\"); print >name }' \
            "$SOURCE/man/penstock.3"
        for source in *.cpp; do
            g++ -std=c++23 -Wall -Werror $source -o ${source%.cpp} $(pkg-config --cflags --libs penstock)
        done
        ./fizzbuzz | sed -n '14,16p; 2000001 { p; q }' || true
        ./ranges f | cmp - <(./mmapcat --range 1M:1M --range 0:100 f)
        ./second <f 2>&1 >copy | tail -n 1; cmp f copy
        ./second </dev/zero >/dev/null 2>&1 || echo cancelled)sh") ==
          "14\nFizzBuzz\n16\nFizz\n3000000 bytes\ncancelled\n");
}
