# shellcheck shell=bash
# Sets `cpus` to the CPUs that this process may use, with one of each core first, and `cores` to the
# number of those. A container's quota shortens the list. Source it.

find_cpus() {
    local range cpu core siblings=() quota period
    local -A taken=()
    cpus=()
    for range in $(taskset -pc $$ | sed 's/.*: //; y/,/ /'); do
        for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do
            core=$(cat "/sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list" 2>/dev/null) ||
                core=$cpu
            if [[ ${taken[$core]:-} ]]; then siblings+=("$cpu"); else cpus+=("$cpu"); fi
            taken[$core]=yes
        done
    done
    cores=${#cpus[@]}
    cpus+=("${siblings[@]}")
    if read -r quota period 2>/dev/null </sys/fs/cgroup/cpu.max && [[ $quota != max ]]; then
        cpus=("${cpus[@]:0:quota < period ? 1 : quota / period}")
        ((cores <= ${#cpus[@]})) || cores=${#cpus[@]}
    fi
}

find_cpus
