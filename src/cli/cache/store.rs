//! A folder of values by key, of bounded size, that any number of processes share.
//!
//! Keys fall into 16 buckets. Each is a folder with a sixteenth of the limit, and a file `usage`
//! that holds its size and serves as its lock. A writer takes the lock, makes room, raises the
//! count, writes `incoming` and renames it. If it is killed on the way, the system frees the lock,
//! the count is too high until the next eviction, and the next writer overwrites `incoming`.
//!
//! Readers take no lock. An entry ends in a hash of its key and its value, so whatever has happened
//! to it, it is either right or missing.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::{Hash, OUT_LEN};

/// Another format gets another folder, so that no release reads or evicts what it does not know.
const FORMAT: &str = "v1";
/// One for each first digit of a key.
const BUCKETS: u64 = 16;
/// A file takes whole blocks of the disk.
const BLOCK_BYTES: u64 = 4096;

pub struct Store {
    folder: PathBuf,
    bucket_limit: u64,
}

impl Store {
    pub fn new(folder: &Path, limit: u64) -> Self {
        Self { folder: folder.join(FORMAT), bucket_limit: limit / BUCKETS }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn load(&self, key: &Hash) -> Option<Vec<u8>> {
        let (mut file, mut value) = (File::open(self.place(key).1).ok()?, Vec::new());
        file.read_to_end(&mut value).ok()?;
        let check = value.split_off(value.len().checked_sub(OUT_LEN)?);
        if blake3::keyed_hash(key.as_bytes(), &value) != *check {
            return None;
        }
        // Eviction goes by this time. A cache that is only readable still serves.
        _ = file.set_modified(SystemTime::now());
        Some(value)
    }

    /// A value that is too large for its bucket is not kept.
    pub fn save(&self, key: &Hash, value: &[u8]) -> io::Result<()> {
        let size = on_disk((value.len() + OUT_LEN) as u64);
        let Some(room) = self.bucket_limit.checked_sub(size) else { return Ok(()) };
        let check = blake3::keyed_hash(key.as_bytes(), value);
        let (bucket, entry) = self.place(key);
        fs::create_dir_all(&bucket)?;

        let mut open = File::options();
        let usage = open.read(true).write(true).create(true).open(bucket.join("usage"))?;
        usage.lock()?;
        let others = match read_count(&usage) {
            Some(count) if count <= room => count,
            // Going well below the limit makes the next scan a long way off.
            Some(_) => evict(&bucket, room - room / 5)?,
            None => evict(&bucket, room)?,
        };
        write_count(&usage, others + size)?;

        let incoming = bucket.join("incoming");
        let mut file = File::create(&incoming)?;
        let written = file.write_all(value).and_then(|()| file.write_all(check.as_bytes()));
        // On a full disk, half an entry would take the room that the output needs.
        written.inspect_err(|_| _ = fs::remove_file(&incoming))?;
        fs::rename(incoming, entry)
    }

    /// The bucket, and the entry in it.
    fn place(&self, key: &Hash) -> (PathBuf, PathBuf) {
        let name = key.to_hex();
        let bucket = self.folder.join(&name[..1]);
        let entry = bucket.join(name.as_str());
        (bucket, entry)
    }
}

fn on_disk(size: u64) -> u64 {
    size.next_multiple_of(BLOCK_BYTES)
}

/// The count is followed by its complement, so that damage shows.
fn read_count(usage: &File) -> Option<u64> {
    let mut words = [[0; 8]; 2];
    usage.read_exact_at(words.as_flattened_mut(), 0).ok()?;
    let [count, complement] = words.map(u64::from_le_bytes);
    (count == !complement).then_some(count)
}

fn write_count(usage: &File, count: u64) -> io::Result<()> {
    usage.write_all_at([count, !count].map(u64::to_le_bytes).as_flattened(), 0)
}

/// Removes the entries that have lain unused longest, until at most `goal` bytes are left.
/// Returns how many are.
fn evict(bucket: &Path, goal: u64) -> io::Result<u64> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(bucket)? {
        let entry = entry?;
        if Hash::from_hex(entry.file_name().as_encoded_bytes()).is_ok() {
            let metadata = entry.metadata()?;
            entries.push((metadata.modified()?, on_disk(metadata.len()), entry.path()));
        }
    }
    entries.sort_unstable();
    let mut total = entries.iter().map(|entry| entry.1).sum();
    for (_, size, path) in entries {
        if total <= goal {
            break;
        }
        fs::remove_file(path)?;
        total -= size;
    }
    Ok(total)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tempfile::TempDir;

    use super::*;

    /// Keys of the first bucket.
    fn key(number: u8) -> Hash {
        let mut bytes = [number; 32];
        bytes[0] = 0;
        Hash::from_bytes(bytes)
    }

    fn store_for(entries: u64) -> (TempDir, Store) {
        let folder = TempDir::new().unwrap();
        let store = Store::new(folder.path(), entries * BLOCK_BYTES * BUCKETS);
        (folder, store)
    }

    fn present(store: &Store) -> Vec<u8> {
        (0..=255).filter(|&number| store.place(&key(number)).1.exists()).collect()
    }

    #[test]
    fn what_was_used_last_is_evicted_last() {
        let (_folder, store) = store_for(6);
        for number in 0..6 {
            store.save(&key(number), &[number]).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(number.into());
            File::open(store.place(&key(number)).1).unwrap().set_modified(time).unwrap();
        }
        assert_eq!(store.load(&key(0)), Some(vec![0]));
        store.save(&key(6), &[6]).unwrap();
        assert_eq!(present(&store), [0, 3, 4, 5, 6]);
    }

    #[test]
    fn the_limit_holds_under_writers_that_race_and_a_damaged_count() {
        let (_folder, store) = store_for(10);
        std::thread::scope(|scope| {
            for first in [0, 30, 60, 90] {
                let store = &store;
                scope.spawn(move || {
                    for number in first..first + 60 {
                        store.save(&key(number), &[number; 100]).unwrap();
                        assert!(store.load(&key(number)).is_none_or(|it| it == [number; 100]));
                    }
                });
            }
        });
        for number in 200..220 {
            fs::write(store.place(&key(0)).0.join("usage"), [0; 16]).unwrap();
            store.save(&key(number), b"value").unwrap();
            assert!((1..=10).contains(&present(&store).len()));
        }
    }

    #[test]
    fn an_entry_under_another_key_is_missing() {
        let (_folder, store) = store_for(4);
        store.save(&key(1), b"value").unwrap();
        fs::rename(store.place(&key(1)).1, store.place(&key(2)).1).unwrap();
        assert_eq!(store.load(&key(2)), None);
    }
}
