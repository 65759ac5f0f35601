//! Python's `random.Random`, since a template may seed it and count on what it yields.

use minijinja::Value;

use super::{Result, invalid, unsupported};

const WORDS: usize = 624;

/// The Mersenne Twister, MT19937.
pub struct Random {
    words: [u32; WORDS],
    next: usize,
}

impl Random {
    pub fn seeded_by(seed: &Value) -> Result<Self> {
        match (seed.as_str(), seed.as_i64()) {
            (Some(text), _) => {
                Ok(Self::new(&[text.as_bytes(), &hmac_sha512::Hash::hash(text)].concat()))
            }
            (_, Some(number)) => Ok(Self::new(&number.unsigned_abs().to_be_bytes())),
            _ => Err(unsupported("a seed that is neither text nor a whole number")),
        }
    }

    /// `seed` is a number, with its highest byte first.
    fn new(seed: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut key: Vec<u32> = seed.rchunks(4).map(word).collect();
        key.truncate(key.iter().rposition(|word| *word != 0).unwrap_or(0) + 1);

        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut words = [19_650_218; WORDS];
        for at in 1..WORDS {
            words[at] = spread(words[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let with_key = WORDS.max(key.len());
        for step in 0..with_key + WORDS - 1 {
            let (at, in_key) = (step % (WORDS - 1) + 1, step % key.len());
            words[at] = if step < with_key {
                let mixed = words[at] ^ spread(words[at - 1], 1_664_525);
                mixed.wrapping_add(key[in_key]).wrapping_add(in_key as u32)
            } else {
                (words[at] ^ spread(words[at - 1], 1_566_083_941)).wrapping_sub(at as u32)
            };
            if at == WORDS - 1 {
                words[0] = words[at];
            }
        }
        words[0] = 1 << 31;
        Self { words, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (at, words) = (self.next, &mut self.words);
        let joined = (words[at] & 1 << 31) | (words[(at + 1) % WORDS] & !(1 << 31));
        words[at] = words[(at + 397) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        self.next = (at + 1) % WORDS;
        let mut word = words[at];
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// A number from 0 up to `end`, which is not one of them.
    pub fn below(&mut self, end: u128) -> Result<u128> {
        check_range(end)?;
        let bits = u128::BITS - end.leading_zeros();
        loop {
            let part =
                |start: u32| u128::from(self.word() >> (32 - (bits - start).min(32))) << start;
            let drawn: u128 = (0..bits).step_by(32).map(part).sum();
            if drawn < end {
                return Ok(drawn);
            }
        }
    }
}

pub fn check_range(end: u128) -> Result<()> {
    if end == 0 { Err(invalid("there is nothing to choose from")) } else { Ok(()) }
}
