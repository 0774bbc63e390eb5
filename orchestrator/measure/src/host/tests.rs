//! Folders stand in for `/proc` and `/sys`, since no one machine has every kind of processor.

use std::fs;

use etalon_model::Status;
use tempfile::TempDir;

use super::*;

/// `@` in a path stands for the folder of all CPUs.
fn machine(files: &[(&str, &str)]) -> (Machine, TempDir) {
    let folder = TempDir::new().unwrap();
    for (path, text) in files {
        let path = folder
            .path()
            .join(path.replace('@', "sys/devices/system/cpu"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
    (
        Machine {
            root: folder.path().to_owned(),
        },
        folder,
    )
}

#[test]
fn the_chosen_core_is_allowed_fast_and_isolated_if_possible() {
    let best = |mask: &str, files: &[(&str, &str)]| {
        let status = format!("Cpus_allowed_list:\t{mask}");
        let (machine, _folder) = machine(&[files, &[("proc/self/status", &status)]].concat());
        machine.best_cpu(&[0, 1, 2, 3]).unwrap()
    };
    assert_eq!(best("0-3", &[]), 3);
    assert_eq!(best("0-1", &[]), 1);
    assert_eq!(best("0,2-3", &[("@/isolated", "1")]), 1);
    assert_eq!(best("2", &[("@/isolated", "1")]), 2);
    assert_eq!(best("0-3", &[("sys/devices/cpu_atom/cpus", "2-3")]), 1);
    assert_eq!(
        best(
            "0-2",
            &[("@/isolated", "3"), ("sys/devices/cpu_atom/cpus", "3")]
        ),
        2
    );
    assert_eq!(
        best(
            "0-3",
            &[
                ("@/cpu1/cpu_capacity", "1024"),
                ("@/cpu3/cpu_capacity", "446")
            ]
        ),
        1
    );
}

#[test]
fn a_laptop_gets_a_command_for_each_source_of_noise() {
    let (laptop, _folder) = machine(&[
        ("@/cpu1/cpufreq/scaling_governor", "powersave"),
        ("@/cpu1/topology/thread_siblings_list", "1,5"),
        ("@/intel_pstate/no_turbo", "0"),
        ("proc/cpuinfo", "flags : fpu hypervisor"),
    ]);
    for (finding, fix) in [
        (laptop.governor(&[1]), "echo performance"),
        (
            laptop.boost(&[1]),
            "echo 1 | sudo tee /sys/devices/system/cpu/intel_pstate/no_turbo",
        ),
        (laptop.siblings(&[1]), "smt/control"),
        (laptop.virtualisation(), "--time-limit"),
    ] {
        assert_eq!(finding.status, Status::Noisy);
        assert!(finding.fix.unwrap().contains(fix));
    }
}

#[test]
fn a_tuned_server_passes_and_a_silent_kernel_is_unknown() {
    let statuses = |files: &[(&str, &str)]| {
        let (machine, _folder) = machine(files);
        [
            machine.governor(&[1]),
            machine.boost(&[1]),
            machine.siblings(&[1]),
            machine.virtualisation(),
        ]
        .map(|finding| finding.status)
    };
    let server = [
        ("@/cpu0/cpufreq/scaling_governor", "powersave"),
        ("@/cpu1/cpufreq/scaling_governor", "performance"),
        ("@/cpu1/topology/thread_siblings_list", "1"),
        ("@/cpufreq/boost", "0"),
        ("proc/cpuinfo", "flags : fpu"),
    ];
    assert_eq!(statuses(&server), [Status::Ok; 4]);
    assert_eq!(statuses(&[]), [Status::Unknown; 4]);
}

#[test]
fn boost_goes_by_the_measured_cpus_own_switch() {
    let per_cpu = [("@/cpu0/cpufreq/boost", "1"), ("@/cpu1/cpufreq/boost", "0")];
    for shared in [&[][..], &[("@/cpufreq/boost", "1")]] {
        let (machine, _folder) = machine(&[shared, &per_cpu].concat());
        assert_eq!(machine.boost(&[1]).status, Status::Ok);
        assert_eq!(machine.boost(&[1, 0]).status, Status::Noisy);
    }
    let (machine, _folder) = machine(&per_cpu);
    let fix = machine.boost(&[0]).fix.unwrap();
    assert_eq!(
        fix,
        "echo 0 | sudo tee /sys/devices/system/cpu/cpu0/cpufreq/boost"
    );
}

#[test]
fn settings_that_the_kernel_changes_along_with_others_are_restored() {
    let usual = [
        ("@/online", "0"),
        ("@/cpufreq/boost", "1"),
        ("@/cpu0/cpufreq/boost", "0"),
        ("@/cpu0/cpufreq/scaling_governor", "powersave"),
        (
            "@/cpu0/cpufreq/energy_performance_preference",
            "balance_power",
        ),
    ];
    let (machine, folder) = machine(&usual);
    let place = |path: &str| path.replace('@', "sys/devices/system/cpu");
    let tuner = Tuner::open(&machine, folder.path()).unwrap();
    assert_eq!(tuner.tune().unwrap(), Some(2));
    // The kernel does the first when boost comes back for all, and the second on the change of governor.
    for (index, value) in [(2, "1"), (4, "performance")] {
        fs::write(folder.path().join(place(usual[index].0)), value).unwrap();
    }
    assert_eq!(tuner.restore().unwrap(), 4);
    for (path, value) in usual {
        assert_eq!(machine.read(&place(path)).unwrap(), value, "{path}");
    }
}

#[test]
fn one_busy_cpu_of_two_is_load() {
    let after = |totals: &str| {
        let later = format!("cpu {totals}\ncpu0\ncpu1");
        checks::load(Some("cpu 0 0 0 0 0 0 0 0"), Some(&later))
    };
    assert!(after("20 0 0 20 0 0 0 0").message.contains("1.0 CPUs busy"));
    assert_eq!(after("1 0 1 37 1 0 0 0").status, Status::Ok);
    assert_eq!(after("0 0 0 0 0 0 0 0").status, Status::Unknown);
}

#[test]
fn cpu_lists_are_read_as_the_kernel_writes_them() {
    assert_eq!(parse_cpus("3,0-1,1"), Ok(vec![0, 1, 3]));
    for bad in ["", "a", "2-1", "0-99999999999", "1,"] {
        assert!(parse_cpus(bad).is_err(), "{bad}");
    }
}
