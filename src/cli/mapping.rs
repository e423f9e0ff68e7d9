//! A huge file in memory, of which little is resident at a time.
//!
//! Each part of a module is needed only for a moment, so the pages are given back to the system
//! several times a second. A page that cannot be had again, as when the file is cut short, raises
//! `SIGBUS`. The handler puts zeros in the place of the whole file, the compile ends on those, and
//! [`Mapping::check`] rejects whatever it made.
//!
//! Invariant: while `LENGTH` is not 0, it and `START` describe a live map.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::{File, Metadata};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use memmap2::{Mmap, UncheckedAdvice};

use super::files;

const RELEASE_INTERVAL: Duration = Duration::from_millis(200);

static START: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static LENGTH: AtomicUsize = AtomicUsize::new(0);
static IS_LOST: AtomicBool = AtomicBool::new(false);

pub struct Mapping {
    map: Arc<Mmap>,
    file: File,
    version: files::Version,
}

impl Mapping {
    /// `None` while there is another. That is rare, as a batch compiles a huge module alone.
    pub fn new(file: &File, metadata: &Metadata) -> io::Result<Option<Self>> {
        let (file, version) = (file.try_clone()?, files::version(metadata));
        // SAFETY: sound while nobody writes the file. If somebody does, no unsafe code relies on
        // what the bytes were, and `check` rejects what was made of them.
        let map = Arc::new(unsafe { Mmap::map(&file) }?);
        let start = map.as_ptr().cast_mut().cast();
        if START.compare_exchange(ptr::null_mut(), start, SeqCst, SeqCst).is_err() {
            return Ok(None);
        }
        IS_LOST.store(false, SeqCst);
        LENGTH.store(map.len(), SeqCst);
        let mapping = Self { map, file, version };
        catch_bus_errors();

        let weak = Arc::downgrade(&mapping.map);
        thread::Builder::new().spawn(move || {
            // SAFETY: the map is read-only, so a page comes back as it was.
            let release =
                |map: Arc<Mmap>| unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) };
            while weak.upgrade().map(release).is_some() {
                thread::sleep(RELEASE_INTERVAL);
            }
        })?;
        Ok(Some(mapping))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// Fails if the bytes may have changed since they were first seen.
    pub fn check(&self) -> io::Result<()> {
        if files::version(&self.file.metadata()?) != self.version {
            return Err(files::changed());
        }
        if IS_LOST.load(SeqCst) { Err(io::Error::from_raw_os_error(libc::EIO)) } else { Ok(()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        LENGTH.store(0, SeqCst);
        START.store(ptr::null_mut(), SeqCst);
    }
}

fn catch_bus_errors() {
    // SAFETY: zeros are a valid action, and the handler has the type that the flag promises.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
    }
}

/// The access that failed is made again afterwards. One that is not ours then ends the process.
extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let (start, length) = (START.load(SeqCst), LENGTH.load(SeqCst));
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
    // SAFETY: the system fills `info`, and both calls are bare system calls. Only the map is
    // replaced, which the interrupted thread is borrowing.
    unsafe {
        let is_ours = (*info).si_addr().addr().wrapping_sub(start.addr()) < length;
        IS_LOST.fetch_or(is_ours, SeqCst);
        if !is_ours || libc::mmap(start, length, libc::PROT_READ, flags, -1, 0) != start {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn a_file_that_grows_or_is_cut_short_is_an_error() {
        const SIZE: usize = 1 << 20;
        let file = tempfile::tempfile().unwrap();
        let map = || Mapping::new(&file, &file.metadata().unwrap()).unwrap();
        for (new_size, last_byte) in [(0, 0), (2 * SIZE, 7), (SIZE / 2, 0)] {
            file.set_len(0).and_then(|()| file.write_all_at(&vec![7; SIZE], 0)).unwrap();
            let mapping = map().unwrap();
            assert!(mapping.bytes()[0] == 7 && mapping.check().is_ok() && map().is_none());
            file.set_len(new_size as u64).unwrap();
            assert_eq!(mapping.bytes()[SIZE - 1], last_byte);
            assert_eq!(mapping.check().unwrap_err().to_string(), files::changed().to_string());
        }
    }
}
