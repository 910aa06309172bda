# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with the other parts.
# The machine that an experiment runs on, and what else is running there.

# Past this share of the CPUs in other hands, a run claims nothing.
readonly doubtful_load=0.15

allowed_cpus() {
    sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status |
        awk -v RS=, -F- '{ for (cpu = $1 + 0; cpu <= $NF + 0; cpu++) print cpu }'
}

# The first CPU of each core, and only then their siblings.
cpus_by_core() {
    local cpu siblings
    for cpu in $(allowed_cpus); do
        siblings=$(cat "/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list" 2>/dev/null) || siblings=$cpu
        echo "$cpu $siblings"
    done | awk '{ print seen[$2]++, $1 }' | sort -k1,1n -k2,2n | cut -d' ' -f2
}

# Sets $cpu_a and $cpu_b; they are the same if only one is allowed.
choose_cpus() {
    local cpu
    [[ $cpus ]] || cpus=$(cpus_by_core | sed -n 1,2p | paste -sd,)
    [[ $cpus =~ ^\ *([0-9]+)(\ *[-,\ ]\ *([0-9]+))?\ *$ ]] ||
        die "--cpus '$cpus': expected one or two CPU numbers, such as 0,2" 2
    cpu_a=${BASH_REMATCH[1]}
    cpu_b=${BASH_REMATCH[3]:-$cpu_a}
    for cpu in "$cpu_a" "$cpu_b"; do
        taskset -c "$cpu" true 2>/dev/null || die "--cpus '$cpus': CPU $cpu is not available" 2
    done
}

# Sets $huge_mode, and $machine to text that is safe in a chart.
describe_machine() {
    local processor pinned=$cpu_a
    huge_mode=$(sed 's/.*\[\(.*\)\].*/\1/' /sys/kernel/mm/transparent_hugepage/enabled 2>/dev/null) || huge_mode=never
    processor=$(lscpu | sed -n 's/^Model name: *//p' | paste -sd/)
    [[ $cpu_a == "$cpu_b" ]] || pinned+=" and $cpu_b"
    machine="$processor, CPU $pinned of $(nproc --all), Linux $(uname -r), huge pages: $huge_mode"
    machine+=", file system: $(df --output=fstype -- "$work" | tail -n 1)"
    machine=$(tr -cd '[:alnum:] .,:()/+-' <<<"$machine")
}

available_memory() { awk '/^MemAvailable/ { printf "%.0f", $2 * 1024 }' /proc/meminfo; }

require_space() {
    local free
    free=$(df --output=avail -B1 -- "$work" | tail -n 1)
    ((free > $1 + $1 / 20)) ||
        die "$dir: needs $(numfmt --to=iec "$1") of free space, but has $(numfmt --to=iec "$free")"
}

# Prints the ticks that our two CPUs have been busy, stolen ones included, and all their ticks.
cpu_ticks() {
    awk -v a="cpu$cpu_a" -v b="cpu$cpu_b" '
        $1 == a || $1 == b { busy += $2 + $3 + $4 + $7 + $8 + $9; idle += $5 + $6 }
        END { printf "%.0f %.0f\n", busy, busy + idle }' /proc/stat
}

# Stands still for a moment, so that whatever the CPUs do meanwhile is somebody else's work.
measure_other_load() {
    local before
    before=$(cpu_ticks)
    sleep .1
    echo "$before $(cpu_ticks)" | awk '{ print ($4 > $2 ? ($3 - $1) / ($4 - $2) : 0) }' >>"$work/load"
}

other_load() { awk '{ sum += $1 } END { print sum / NR }' "$work/load"; }
is_doubtful() { holds "$(other_load) > $doubtful_load"; }

describe_load() {
    local text
    text="Other load: $(calc "100 * $(head -n 1 "$work/load")" %.0f)% of these CPUs before the run,"
    text+=" $(calc "100 * $(other_load)" %.0f)% on average between its rounds."
    wrap_text "$text"
}
