//! The memory and processor time of a running process, from Linux's `/proc`.

use std::fs::read_to_string;

/// Linux reports processor time in hundredths of a second on every common architecture.
const TICKS_A_SECOND: f64 = 100.0;

/// The most megabytes that were ever resident, unless the process has ended.
pub fn peak_memory(pid: u32) -> Option<f64> {
    megabytes(pid, "VmHWM:")
}

/// The megabytes that are resident now, unless the process has ended.
pub fn memory(pid: u32) -> Option<f64> {
    megabytes(pid, "VmRSS:")
}

/// Seconds on a processor so far, in the program and in the kernel.
pub fn processor_time(pid: u32) -> f64 {
    let stat = read_to_string(format!("/proc/{pid}/stat")).expect("the process runs");
    let (_, after_name) = stat.rsplit_once(')').unwrap();
    let user_and_system = after_name.split_whitespace().skip(11).take(2);
    let ticks = user_and_system.map(|field| field.parse::<f64>().unwrap());
    ticks.sum::<f64>() / TICKS_A_SECOND
}

fn megabytes(pid: u32, field: &str) -> Option<f64> {
    let status = read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field))?;
    let kibibytes: f64 = value.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}
