//! The extensions that code may use, from a processor's name and a list such as `+popcnt,-bmi`.

use stoac_ir::{Error, Result};

use super::Mode;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        const SSE = 1;
        const SSE2 = 1 << 1;
        const SSE3 = 1 << 2;
        const SSSE3 = 1 << 3;
        const SSE41 = 1 << 4;
        const SSE42 = 1 << 5;
        const AVX = 1 << 6;
        const AVX2 = 1 << 7;
        const CRC32 = 1 << 8;
        const POPCNT = 1 << 9;
        const LZCNT = 1 << 10;
        const BMI = 1 << 11;
        const BMI2 = 1 << 12;
        const CX16 = 1 << 13;
        const MOVBE = 1 << 14;
        const AES = 1 << 15;
        const PCLMUL = 1 << 16;
        const SHA = 1 << 17;
        const FMA = 1 << 18;
        const F16C = 1 << 19;
    }
}

const NOTHING: Features = Features::empty();

/// Each feature's name and what it implies, which comes earlier in the list.
const NAMED: &[(&str, Features, Features)] = &[
    ("sse", Features::SSE, NOTHING),
    ("sse2", Features::SSE2, Features::SSE),
    ("sse3", Features::SSE3, Features::SSE2),
    ("ssse3", Features::SSSE3, Features::SSE3),
    ("sse4.1", Features::SSE41, Features::SSSE3),
    ("crc32", Features::CRC32, NOTHING),
    ("sse4.2", Features::SSE42, Features::SSE41.union(Features::CRC32)),
    ("avx", Features::AVX, Features::SSE42),
    ("avx2", Features::AVX2, Features::AVX),
    ("popcnt", Features::POPCNT, NOTHING),
    ("lzcnt", Features::LZCNT, NOTHING),
    ("bmi", Features::BMI, NOTHING),
    ("bmi2", Features::BMI2, NOTHING),
    ("cx16", Features::CX16, NOTHING),
    ("movbe", Features::MOVBE, NOTHING),
    ("aes", Features::AES, Features::SSE2),
    ("pclmul", Features::PCLMUL, Features::SSE2),
    ("sha", Features::SHA, Features::SSE2),
    ("fma", Features::FMA, Features::AVX),
    ("f16c", Features::F16C, Features::AVX),
];

/// Extensions that we never use, by the start of their names, and those that come with them.
const UNUSED: &[(&str, &str)] = &[
    ("avx512", "avx2 fma f16c"),
    ("avx10", "avx2 fma f16c"),
    ("avxvnni", "avx2"),
    ("vaes", "avx2 aes"),
    ("vpclmulqdq", "avx pclmul"),
    ("sse4a", "sse3"),
];

/// How the features begin that promise something which the code would silently lack.
const REFUSED: &[&str] =
    &["+harden-sls", "+lvi-", "+reserve-", "+retpoline", "+seses", "+soft-float"];

/// Their code uses SSE2 all the same.
const BEFORE_SSE2: &str = "\
    i386 i486 i586 i686 pentium pentium-mmx pentiumpro pentium-pro pentium2 pentium-ii pentium3 \
    pentium3m pentium-iii pentium-iii-no-xmm-regs k6 k6-2 k6-3 athlon athlon-tbird athlon-4 \
    athlon-xp athlon-mp geode lakemont c3 c3-2 winchip-c6 winchip2";

/// Processors, after their features. One of these may be a processor of an earlier row.
/// A `_` in a name is read as `-`.
const PROCESSORS: &[(&str, &str)] = &[
    ("sse2", BEFORE_SSE2),
    ("sse2", "generic x86-64 k8 opteron athlon64 athlon-fx pentium-m pentium4 pentium4m pentium-4"),
    ("sse3", "k8-sse3 opteron-sse3 athlon64-sse3 yonah prescott pentium-4-sse3"),
    ("sse3 cx16", "nocona"),
    ("nocona ssse3", "core2 core-2-duo-ssse3"),
    ("core2 movbe", "atom bonnell"),
    ("core2 sse4.1", "penryn core-2-duo-sse4-1"),
    ("core2 sse4.2 popcnt", "x86-64-v2 nehalem corei7 core-i7-sse4-2"),
    ("nehalem pclmul", "westmere core-aes-pclmulqdq"),
    ("westmere movbe", "silvermont slm atom-sse4-2 atom-sse4-2-movbe"),
    ("silvermont aes sha", "goldmont goldmont-plus tremont"),
    ("westmere avx", "sandybridge corei7-avx core-2nd-gen-avx"),
    ("sandybridge f16c", "ivybridge core-avx-i core-3rd-gen-avx"),
    ("x86-64-v2 avx2 bmi bmi2 f16c fma lzcnt movbe", "x86-64-v3 x86-64-v4"),
    (
        "x86-64-v3 pclmul",
        "haswell core-avx2 broadwell core-4th-gen-avx core-4th-gen-avx-tsx core-5th-gen-avx \
         core-5th-gen-avx-tsx",
    ),
    ("haswell aes", "skylake skylake-avx512 skx cascadelake cooperlake knl knm mic-avx512 bdver4"),
    (
        "skylake sha",
        "cannonlake icelake-client icelake-server rocketlake tigerlake sapphirerapids \
         emeraldrapids graniterapids graniterapids-d diamondrapids alderlake raptorlake \
         meteorlake arrowlake arrowlake-s lunarlake pantherlake wildcatlake novalake gracemont \
         sierraforest grandridge clearwaterforest znver1 znver2 znver3 znver4 znver5",
    ),
    ("nocona lzcnt popcnt", "amdfam10 barcelona"),
    ("amdfam10 ssse3", "btver1"),
    ("sandybridge aes lzcnt", "bdver1"),
    ("bdver1 bmi f16c movbe", "btver2"),
    ("bdver1 bmi f16c fma", "bdver2 bdver3"),
];

impl Features {
    /// What every processor is taken to have.
    pub const BASELINE: Self = Self::SSE.union(Self::SSE2);

    /// `None` for a name that is not known.
    pub fn of_cpu(name: &str) -> Option<Self> {
        let name = name.replace('_', "-");
        let (features, _) =
            PROCESSORS.iter().find(|(_, names)| names.split(' ').any(|known| known == name))?;
        Some(Self::of_words(features))
    }

    /// Refuses a list that our code would not honour.
    pub fn check(mode: Mode, list: &str) -> Result<()> {
        // Without the x87, i386 returns floats in general registers.
        let is_refused = |name: &&str| {
            REFUSED.iter().any(|start| name.starts_with(start))
                || (mode, *name) == (Mode::Bits32, "-x87")
        };
        list.split(',').find(is_refused).map_or(Ok(()), |name| {
            Err(Error::unsupported(format_args!("the feature '{}'", name.escape_debug())))
        })
    }

    /// Whether other compilers find no SSE2 in this processor and this list.
    pub fn lack_sse2(cpu: &str, list: &str) -> bool {
        let cpu = cpu.replace('_', "-");
        BEFORE_SSE2.split(' ').any(|old| old == cpu) && !NOTHING.with(list).contains(Self::SSE2)
    }

    /// Applies a list such as `+sse4.2,-popcnt` from left to right. Enabling a feature enables
    /// what it implies, and disabling one disables what implies it. Unknown names change nothing.
    pub fn with(self, list: &str) -> Self {
        list.split(',').fold(self, |features, item| match item.strip_prefix('-') {
            Some(name) => Self::named(name).map_or(features, |gone| features.without(gone)),
            None => features | Self::enabled_by(item.trim_start_matches('+')),
        })
    }

    fn named(name: &str) -> Option<Self> {
        NAMED.iter().find(|row| row.0 == name).map(|row| row.1)
    }

    fn enabled_by(name: &str) -> Self {
        let implied = || UNUSED.iter().find(|row| name.starts_with(row.0));
        match Self::named(name) {
            Some(feature) => feature.with_implied(),
            None => implied().map_or(NOTHING, |row| Self::of_words(row.1)),
        }
    }

    fn of_words(words: &str) -> Self {
        let of_word = |word| Self::named(word).or_else(|| Self::of_cpu(word));
        words.split(' ').filter_map(of_word).collect::<Self>().with_implied()
    }

    fn with_implied(self) -> Self {
        NAMED.iter().rev().fold(
            self,
            |all, &(_, feature, implied)| {
                if all.contains(feature) { all | implied } else { all }
            },
        )
    }

    fn without(self, gone: Self) -> Self {
        self - NAMED.iter().fold(
            gone,
            |gone, &(_, feature, implied)| {
                if gone.intersects(implied) { gone | feature } else { gone }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_follow_implications_both_ways() {
        let features = Features::BASELINE.with("+avx512vl,+popcnt,+unheard-of");
        assert!(features.contains(Features::SSE3 | Features::FMA | Features::POPCNT));
        let expected = Features::BASELINE | Features::SSE3 | Features::CRC32 | Features::POPCNT;
        assert_eq!(features.with("-ssse3,-avx512f"), expected);
        assert_eq!(features.with(""), features);
    }

    #[test]
    fn processors_inherit_features() {
        assert_eq!(Features::of_cpu("x86-64"), Some(Features::BASELINE));
        assert_eq!(Features::of_cpu("icelake_server"), Some(Features::all()));
        assert_eq!(Features::of_cpu("z80"), None);
        for word in PROCESSORS.iter().flat_map(|row| row.0.split(' ')) {
            assert!(Features::named(word).or(Features::of_cpu(word)).is_some(), "{word}");
        }
    }
}
