//! The memory that the system gives this process.

use super::{MemoryLimit, OutOfMemory};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, ptr};

/// The limit on a machine of `machine_bytes`, or the container's if that is lower.
pub fn system_limit(machine_bytes: u64) -> MemoryLimit {
    let machine_bytes = if machine_bytes == 0 { u64::MAX / 2 } else { machine_bytes };
    recent_container_limit()
        .filter(|&bytes| bytes < machine_bytes)
        .map_or(MemoryLimit::Machine(machine_bytes), MemoryLimit::Container)
}

/// A container can be resized while it runs, but reading the files each time would slow every check.
fn recent_container_limit() -> Option<u64> {
    static RECENT: Mutex<Option<(Instant, Option<u64>)>> = Mutex::new(None);
    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    recent.take_if(|(read_at, _)| read_at.elapsed() > Duration::from_secs(1));
    let read = || container_limit(&fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"));
    recent.get_or_insert_with(|| (Instant::now(), read())).1
}

/// The lowest limit of the process's control groups and those above them, in either version of the interface.
fn container_limit(memberships: &str, root: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (folder, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(folder.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(group).ancestors().filter_map(read).min()
    };
    memberships.lines().filter_map(limit_of).min()
}

/// Whether the system would map this much now, under `ulimit -v` or strict overcommit. No page is touched.
pub(super) fn can_map(bytes: usize) -> bool {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, is never used, and is removed at once.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), bytes, access, kind, -1, 0);
        start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
    }
}

/// Fails unless the system has `bytes`, and enough beyond them for the server, which aborts without memory.
pub fn check_obtainable(bytes: u64) -> Result<(), OutOfMemory> {
    const LEFT_FOR_THE_SERVER: u64 = 32 << 20;
    let is_obtainable = usize::try_from(bytes.saturating_add(LEFT_FOR_THE_SERVER)).is_ok_and(can_map);
    if is_obtainable { Ok(()) } else { Err(OutOfMemory::Allocator(bytes)) }
}

/// Asks for the pages of `bytes`, which are about to be written. That is much quicker than a fault for each.
pub(super) fn populate(bytes: &mut [u8]) {
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 4096;
        let skipped = bytes.as_ptr().align_offset(PAGE).min(bytes.len());
        let pages = bytes[skipped..].as_chunks_mut::<PAGE>().0;
        if pages.len() > 1 {
            // SAFETY: the pages are ours, and keep their contents. A refusal, as before Linux 5.14, costs only time.
            unsafe { libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_POPULATE_WRITE) };
        }
    }
    let _ = bytes;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in
            [("pods/a/memory.max", "max\n"), ("pods/memory.max", "5000\n"), ("memory/memory.limit_in_bytes", "7000\n")]
        {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(container_limit("0::/pods/a\n", root.path()), Some(5000));
        assert_eq!(container_limit("5:cpu:/x\n4:memory:/docker/unseen\n0::/\n", root.path()), Some(7000));
        assert_eq!(container_limit("0::/\n", root.path()), None);
    }
}
