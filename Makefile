# A thin front on meson. `make setup GOAL...` first installs what those goals need.
BUILD ?= build
PREFIX ?= /usr/local
# ./write and ./read are installed as pipe-write and pipe-read.
PROGRAMS := meter offread uringcat mmapcat pipe-buffer pipe-parallel pipe-top
CXX_FILES = $(shell find lib tools tests -name '*.[ch]pp')
SCRIPTS = .ci/* tests/tidy tools/setup tools/package tools/completion.bash tests/bench/run tests/bench/*.sh tests/soak \
	$(addprefix tools/experiments/,pipes offset mmap-vs-uring parts/*.sh)

THREADED_TESTS := *buffering*,*fan_out*,*differential*,*endpoints*,*faults*
SANITIZER_OPTIONS := -Dtests=true -Dbuildtype=plain
# Makes clang take its standard library from GCC 16.
CLANG_USES_GCC = --gcc-install-dir=$(realpath $(dir $(shell $(CXX) -print-libgcc-file-name)))

# $(call need,COMMAND,PACKAGE)
need = @$(1) >/dev/null 2>&1 || \
	{ echo 'make: $(2) is missing: run "$(strip make setup $(MAKECMDGOALS))", or install it' >&2; exit 1; }
# $(call configure,DIRECTORY,OPTIONS,ENVIRONMENT)
configure = @test -f $(1)/build.ninja || $(3) meson setup $(2) $(1)
# Looks for the tests' libraries every time: they may have been installed since the directory was configured.
enable_tests = @meson setup --reconfigure -Dtests=true $(1) >$(1)/configure.log || { cat $(1)/configure.log; exit 1; }

.PHONY: all setup run test sanitize sanitize-threads lint fuzz bench experiments install uninstall deb clean
.PHONY: toolchain testing-tools
.NOTPARALLEL:

all: toolchain
	$(call configure,$(BUILD),$(MESON_OPTIONS))
	@ninja -C $(BUILD) programs
	@for program in $(PROGRAMS); do ln -sf $(BUILD)/$$program $$program; done
	@for program in write read; do ln -sf $(BUILD)/pipe-$$program $$program; done

toolchain:
	@command -v $(firstword $(CXX)) >/dev/null || { echo 'make: $(CXX) is missing: install GCC 16' >&2; exit 1; }
	$(call need,command -v meson,meson)
	$(call need,command -v ninja,ninja-build)

testing-tools: toolchain
	$(call need,echo '#include <doctest/doctest.h>' | $(CXX) -E -xc++ -,doctest-dev)
	$(call need,command -v jq,jq)
	$(call need,command -v xxh128sum,xxhash)

setup:
	@tools/setup $(filter-out setup,$(MAKECMDGOALS))

run: all
	./write | ./read

test: testing-tools
	$(call configure,$(BUILD),$(MESON_OPTIONS))
	$(call enable_tests,$(BUILD))
	@ninja -C $(BUILD) testable
	@$(MAKE) --no-print-directory all
	$(BUILD)/tests/run-tests

# UBSan's vptr check makes system calls of its own, which the injected faults would hit.
sanitize: testing-tools
	$(call configure,build-sanitize,$(SANITIZER_OPTIONS) -Db_sanitize=address$(comma)undefined \
		-Dcpp_args='-g1 -fno-sanitize-recover=all -fno-sanitize=vptr')
	@ninja -C build-sanitize testable
	build-sanitize/tests/run-tests

sanitize-threads: testing-tools
	$(call configure,build-threads,$(SANITIZER_OPTIONS) -Db_sanitize=thread -Dcpp_args=-g1)
	@ninja -C build-threads testable
	build-threads/tests/run-tests --source-file='$(THREADED_TESTS)'

# CI adds the compiler's warnings, by configuring $(BUILD) with MESON_OPTIONS=--werror.
lint: testing-tools
	clang-format-22 --dry-run --Werror $(CXX_FILES)
	shellcheck --external-sources $(SCRIPTS)
	mandoc -Tlint -Wwarning man/*.[137]
	tests/tidy $(CLANG_USES_GCC)

FUZZ_SECONDS ?= 180
fuzz: testing-tools
	$(call configure,build-fuzz,-Dtests=true -Db_sanitize=address$(comma)undefined -Db_lundef=false \
		-Dcpp_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all',CXX='clang++-22 $(CLANG_USES_GCC)')
	@ninja -C build-fuzz tests/fuzz
	cd build-fuzz && for parser in size range list format hashes; do \
		PARSER=$$parser tests/fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=300 -verbosity=0 -print_final_stats=1 \
		|| exit; done

# AGAINST=DIRECTORY compares with another build of Penstock instead of with the peers.
bench: all
	@ninja -C $(BUILD) benchmark-peers
	tests/bench/run $(BUILD) $(AGAINST)

experiments: all
	for name in pipes offset mmap-vs-uring; do PENSTOCK_BUILD=$(BUILD) tools/experiments/$$name $(ARGS) || exit; echo; done

install: all
	@meson configure $(BUILD) --prefix '$(PREFIX)' >/dev/null && ninja -C $(BUILD) programs >/dev/null
	meson install -C $(BUILD) --no-rebuild --strip --destdir '$(abspath $(DESTDIR))'

# Removes what the last `make install` put in place.
uninstall:
	ninja -C $(BUILD) uninstall

# In a directory of its own, so that the record of that last install is kept.
deb: toolchain
	$(call configure,build-deb,--prefix /usr)
	@ninja -C build-deb programs && mkdir -p $(BUILD)
	tools/package build-deb $(BUILD)

clean:
	rm -rf $(BUILD) build-sanitize build-threads build-fuzz build-deb $(PROGRAMS) write read

comma := ,
