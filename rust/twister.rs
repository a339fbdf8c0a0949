//! Continues the stream of a `numpy.random.RandomState`, number for number.
//!
//! Draws are serial, so they limit how a call scales with cores. `NumPy` spends most of their time on a call
//! for each word and on mispredicted rejections. Here words come 624 at a time and rejection is arithmetic.

use crate::error::Result;
use crate::parallel::Team;

const WORDS: usize = 624;
const LAG: usize = 397;

/// The state of an MT19937 generator, which is advanced in place.
pub struct Twister<'a> {
    pub key: &'a mut [u32; WORDS],
    /// How many words of `key` have been used.
    pub used: usize,
}

impl Twister<'_> {
    fn twist(&mut self) {
        let next = |word: u32, following: u32, lagged: u32| {
            lagged
                ^ ((word & 0x8000_0000 | following & 0x7FFF_FFFF) >> 1)
                ^ (following & 1).wrapping_neg() & 0x9908_B0DF
        };
        let key = &mut *self.key;
        for at in 0..WORDS - LAG {
            key[at] = next(key[at], key[at + 1], key[at + LAG]);
        }
        for at in WORDS - LAG..WORDS - 1 {
            key[at] = next(key[at], key[at + 1], key[at + LAG - WORDS]);
        }
        key[WORDS - 1] = next(key[WORDS - 1], key[0], key[LAG - 1]);
        self.used = 0;
    }

    /// Hands out words until none is `wanted`. `take(words)` must use them all, and returns how many more it
    /// is sure to need, so that the stream stops exactly where `NumPy`'s would.
    fn feed(&mut self, team: &Team, mut wanted: usize, mut take: impl FnMut(&[u32]) -> usize) -> Result<()> {
        let mut words = [0; WORDS];
        while wanted > 0 {
            team.check()?;
            if self.used >= WORDS {
                self.twist();
            }
            let words = &mut words[..wanted.min(WORDS - self.used)];
            for (word, &raw) in words.iter_mut().zip(&self.key[self.used..]) {
                let tempered = raw ^ raw >> 11;
                let tempered = tempered ^ tempered << 7 & 0x9D2C_5680;
                let tempered = tempered ^ tempered << 15 & 0xEFC6_0000;
                *word = tempered ^ tempered >> 18;
            }
            self.used += words.len();
            wanted = take(words);
        }
        Ok(())
    }

    /// `randint(0, largest + 1, len(out))`, for a `largest` above 0.
    pub fn integers(&mut self, team: &Team, largest: u32, out: &mut [i64]) -> Result<()> {
        let (mask, mut done) = (u32::MAX >> largest.leading_zeros(), 0);
        self.feed(team, out.len(), |words| {
            for word in words {
                out[done] = (word & mask).into();
                done += usize::from(word & mask <= largest);
            }
            out.len() - done
        })
    }

    /// `random_sample(len(out))`.
    pub fn uniforms(&mut self, team: &Team, out: &mut [f64]) -> Result<()> {
        let uniform = |high: u32, low: u32| {
            (f64::from(high >> 5) * 67_108_864.0 + f64::from(low >> 6)) / 9_007_199_254_740_992.0
        };
        let (mut done, mut spare) = (0, None);
        self.feed(team, 2 * out.len(), |mut words| {
            // A number's two words can straddle a twist.
            if let Some(high) = spare {
                (out[done], done, words) = (uniform(high, words[0]), done + 1, &words[1..]);
            }
            let (pairs, rest) = words.as_chunks();
            out[done..].iter_mut().zip(pairs).for_each(|(out, &[high, low])| *out = uniform(high, low));
            (done, spare) = (done + pairs.len(), rest.first().copied());
            2 * (out.len() - done) - rest.len()
        })
    }

    /// `permutation(len(out))`, for fewer than 2^32 items.
    pub fn permutation(&mut self, team: &Team, out: &mut [u32]) -> Result<()> {
        for (first, items) in (0_usize..).step_by(1 << 20).zip(out.chunks_mut(1 << 20)) {
            team.check()?;
            items.iter_mut().zip(first..).for_each(|(item, number)| *item = number as u32);
        }
        let (mut last, mut others) = (out.len().saturating_sub(1), [0; WORDS]);
        self.feed(team, last, |words| {
            // Choosing all the partners first lets the swaps' cache misses overlap.
            let mut count = 0;
            for word in words {
                let largest = (last - count) as u32;
                others[count] = word & u32::MAX >> largest.leading_zeros();
                count += usize::from(others[count] <= largest);
            }
            for &other in &others[..count] {
                out.swap(last, other as usize);
                last -= 1;
            }
            last
        })
    }
}
