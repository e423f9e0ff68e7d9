//! Takes modules through the cache and the pipeline, as one command line says.

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use stoac_ir::Module;
use stoac_ir::profile::Profile;

use super::cache::Cache;
use super::content::Content;
use super::diagnostic::Fault;
use super::flags::{Arguments, Command};
use super::{Stop, report};
use crate::pipeline::{self, Failure, Purpose};

/// What becomes of a module once it is compiled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Free,
    /// The process is about to end, and the system frees a module faster than we can.
    Leak,
}

pub struct Compiled {
    pub bytes: Vec<u8>,
    pub was_cached: bool,
}

pub struct Compiler<'a> {
    arguments: &'a Arguments,
    cache: Option<Cache>,
    memory: Memory,
    start: Instant,
    /// Of the modules so far, with their names, if anything is being inspected.
    profiles: Mutex<Vec<(String, Profile)>>,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(arguments: &'a Arguments, memory: Memory) -> Result<Self, Stop> {
        let start = Instant::now();
        let may_cache = arguments.command != Command::Opt && !arguments.inspects;
        let cache = if may_cache { Cache::open(arguments)? } else { None };
        Ok(Self { arguments, cache, memory, start, profiles: Mutex::default() })
    }

    /// Runs on the current pool. Any number of modules may be compiled at once.
    pub fn compile(&self, source: &Arc<Content>, name: &str) -> Result<Compiled, Fault> {
        // An object names its source without the folder, so the cache can serve a file that moved.
        let own_name = match self.arguments.command {
            Command::Opt => name,
            _ => name.rsplit('/').next().unwrap_or(name),
        };
        let slot = self.cache.as_ref().map(|cache| cache.slot(source, own_name));
        if let Some(bytes) = slot.as_ref().and_then(|slot| slot.load()) {
            return Ok(Compiled { bytes, was_cached: true });
        }

        let options = &self.arguments.options;
        let mut profile = options.new_profile();
        let outcome = pipeline::guard(|| {
            let mut module = pipeline::read(source.clone(), self.purpose(), options, &mut profile)?;
            let is_nameless = module.source_filename.is_none();
            module.source_filename.get_or_insert_with(|| own_name.as_bytes().into());
            let bytes = self.translate(&mut module, &mut profile);
            if let (Some(slot), Ok(bytes)) = (&slot, &bytes)
                && source.check().is_ok()
            {
                slot.store(bytes, &module, is_nameless);
            }
            if self.memory == Memory::Leak {
                _ = ManuallyDrop::new(module);
            }
            bytes
        });
        source.check().map_err(|error| Fault::system(Stop::at_file("read", name, &error)))?;
        let outcome = outcome.inspect_err(|_| report::publish_log(&profile));
        let bytes = outcome.map_err(|failure| Fault::new(&failure, name, source))?;
        if self.arguments.inspects {
            self.profiles
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((name.into(), profile));
        }
        Ok(Compiled { bytes, was_cached: false })
    }

    /// Gives the user what the flags asked to see.
    pub(super) fn publish(self) -> Result<(), Stop> {
        let mut profiles = self.profiles.into_inner().unwrap_or_else(PoisonError::into_inner);
        // The order in which modules finish depends on the threads.
        profiles.sort_by(|first, second| first.0.cmp(&second.0));
        let mut profile = self.arguments.options.new_profile();
        profiles.iter().for_each(|(_, part)| profile.merge(part));
        report::publish(&self.arguments.options, &profile, self.start.elapsed())
    }

    fn purpose(&self) -> Purpose {
        if self.arguments.command == Command::Opt { Purpose::Print } else { Purpose::Compile }
    }

    fn translate(&self, module: &mut Module, profile: &mut Profile) -> Result<Vec<u8>, Failure> {
        let options = &self.arguments.options;
        pipeline::optimize(module, options, profile)?;
        match self.purpose() {
            Purpose::Compile => pipeline::compile(module, options, profile),
            Purpose::Print if self.arguments.disable_output => {
                pipeline::check(module, options, profile).map(|()| Vec::new())
            }
            Purpose::Print => pipeline::print(module, options, profile).map(String::into_bytes),
        }
    }
}
