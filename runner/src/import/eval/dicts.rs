//! `dict`, for keys that are known when importing.

use indexmap::IndexMap;

use super::{Application, Arg, Commands, Interp, Outcome, flag, todo, wrong_arguments};

type Dict = IndexMap<String, String>;

impl<A: Application> Interp<A> {
    pub(super) const DICTS: Commands<A> = &[("dict", Self::dict)];

    fn dict_of(&self, text: &str) -> Outcome<Dict> {
        let entry = |pair: &[String]| match pair {
            [key, value] => Ok((self.holes.known(key)?, value.clone())),
            _ => wrong_arguments(),
        };
        self.holes.split(text)?.chunks(2).map(entry).collect()
    }

    fn dict_text(&self, dict: Dict) -> String {
        self.holes.list(&Vec::from_iter(dict.into_iter().flat_map(<[String; 2]>::from)))
    }

    fn dict_get(&self, dict: &str, keys: &[Arg]) -> Outcome<Option<String>> {
        let Some((key, inner)) = keys.split_first() else { return Ok(Some(dict.into())) };
        self.dict_of(dict)?.get(&self.holes.known(key)?).map_or(Ok(None), |value| self.dict_get(value, inner))
    }

    fn dict_with(&self, dict: &str, keys: &[Arg], value: &str) -> Outcome {
        let Some((key, inner)) = keys.split_first() else { return Ok(value.into()) };
        let mut dict = self.dict_of(dict)?;
        let entry = dict.entry(self.holes.known(key)?).or_default();
        *entry = self.dict_with(entry, inner, value)?;
        Ok(self.dict_text(dict))
    }

    fn dict(&mut self, args: &[Arg]) -> Outcome {
        let Some((action, rest)) = args.split_first() else { return wrong_arguments() };
        match (&**action, rest) {
            ("create", pairs) => Ok(self.dict_text(self.dict_of(&self.holes.list(pairs))?)),
            ("get", [dict, keys @ ..]) => match self.dict_get(dict, keys)? {
                Some(value) => Ok(value),
                None => self.raise("a dictionary lacks a key"),
            },
            ("exists", [dict, keys @ ..]) => flag(self.dict_get(dict, keys)?.is_some()),
            ("size", [dict]) => Ok(self.dict_of(dict)?.len().to_string()),
            ("keys", [dict]) => Ok(self.holes.list(&Vec::from_iter(self.dict_of(dict)?.into_keys()))),
            ("values", [dict]) => Ok(self.holes.list(&Vec::from_iter(self.dict_of(dict)?.into_values()))),
            ("set", [name, keys @ .., value]) if !keys.is_empty() => {
                let old = self.read_or(name, "")?;
                self.write(name, self.dict_with(&old, keys, value)?)
            }
            ("for", [_, _, _]) => self.invoke("foreach", rest),
            (action, _) => todo(format!("`dict {action}` has no equivalent")),
        }
    }
}
