//! The machine that the hub runs on.

use serde::Serialize;
use sysinfo::System;

use crate::home::Home;

const LEAST_FREE: u64 = 500 << 20;

/// Sizes are in bytes.
#[derive(Serialize)]
pub struct Host {
    uptime_seconds: u64,
    /// Of the disk that holds the home.
    disk_free: Option<u64>,
    memory_free: u64,
    memory_total: u64,
}

fn size(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}

impl Host {
    pub fn look(home: &Home) -> Self {
        let memory = System::new().map(|mut system| {
            system.refresh_memory();
            (system.available_memory(), system.total_memory())
        });
        let (memory_free, memory_total) = memory.unwrap_or_default();
        let disk_free =
            rustix::fs::statvfs(home.folder()).ok().map(|disk| disk.f_bavail * disk.f_frsize);
        Self { uptime_seconds: System::uptime().unwrap_or(0), disk_free, memory_free, memory_total }
    }

    pub fn lack_of_space(&self) -> Option<String> {
        self.disk_free
            .filter(|free| *free < LEAST_FREE)
            .map(|free| format!("The disk has only {} free. Make room on it", size(free)))
    }

    pub fn describe(&self) -> String {
        let (hours, disk) = (self.uptime_seconds / 3600, self.disk_free.map_or("?".into(), size));
        format!(
            "up {} d {} h, {disk} of disk free, {} of {} memory free",
            hours / 24,
            hours % 24,
            size(self.memory_free),
            size(self.memory_total)
        )
    }
}

/// Huge pages make a short search quicker, and a process that lasts much larger.
pub fn prefer_small_pages() {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}
