//! words ROUNDS: formats, filters through trait objects, hashes and sorts strings.
use std::collections::{BTreeMap, HashMap};

type Filter = Box<dyn Fn(&str) -> bool>;

fn main() {
    let rounds: u32 = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    let filters: Vec<Filter> = vec![
        Box::new(|word| word.len() > 2),
        Box::new(|word| !word.ends_with('7')),
        Box::new(|word| word.parse::<u32>().is_err()),
    ];
    let mut random = 1u32;
    let mut by_length = BTreeMap::new();
    for _ in 0..rounds {
        let mut counts: HashMap<String, u32> = HashMap::new();
        for _ in 0..1000 {
            random = random.wrapping_mul(1664525).wrapping_add(1013904223);
            let line = format!("{:x} {} w{}", random >> 20, random % 1000, random % 97);
            for word in line.split(' ').filter(|word| filters.iter().all(|keep| keep(word))) {
                *counts.entry(word.to_uppercase()).or_default() += 1;
            }
        }
        let mut ranked: Vec<_> = counts.into_iter().collect();
        ranked.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        for (word, count) in ranked {
            *by_length.entry(word.len()).or_insert(0) += count;
        }
    }
    println!("{:?}", by_length);
}
