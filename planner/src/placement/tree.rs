//! A fitted layout: a tree of cuts with one file at each leaf.
//!
//! Each cut is on one column's value, so ordinary min/max statistics capture it and every reader
//! gains with no change.

use serde::{Deserialize, Serialize};

/// A tree has at most this many files, which keeps its SQL to a size that engines compile.
pub const MAX_LEAVES: usize = 1024;
/// No leaf lies deeper, since engines parse the SQL by recursion.
pub const MAX_DEPTH: usize = 48;

/// Written as a list in preorder, with `null` for a file and `[column, value]` for a cut.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Preorder", into = "Preorder")]
pub enum CutTree {
    File,
    Cut(Box<Split>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Split {
    /// An index into the layout's columns.
    pub column: usize,
    /// As the column's type writes it. It is the user's data.
    pub value: String,
    /// Rows with a smaller value, or a null.
    pub below: CutTree,
    pub rest: CutTree,
}

type Preorder = Vec<Option<(usize, String)>>;

impl CutTree {
    pub fn files(&self) -> usize {
        self.fold(&mut || 1, &mut |_, below, rest| below + rest)
    }

    /// Builds a result from the leaves up. `file` is called for the files in their order.
    pub fn fold<T>(
        &self,
        file: &mut impl FnMut() -> T,
        cut: &mut impl FnMut(&Split, T, T) -> T,
    ) -> T {
        match self {
            CutTree::File => file(),
            CutTree::Cut(split) => {
                let below = split.below.fold(file, cut);
                let rest = split.rest.fold(file, cut);
                cut(split, below, rest)
            }
        }
    }

    /// Divides `rows` among the files, keeping their order inside each. `divide` parts the rows
    /// that reach a cut into those below it and the rest.
    pub fn route<T>(&self, rows: T, divide: &mut impl FnMut(&Split, T) -> (T, T)) -> Vec<T> {
        let CutTree::Cut(split) = self else { return vec![rows] };
        let (below, rest) = divide(split, rows);
        let mut files = split.below.route(below, divide);
        files.extend(split.rest.route(rest, divide));
        files
    }

    fn read(
        nodes: &mut impl Iterator<Item = Option<(usize, String)>>,
        depth: usize,
    ) -> Option<Self> {
        let Some((column, value)) = nodes.next().filter(|_| depth <= MAX_DEPTH)? else {
            return Some(CutTree::File);
        };
        let (below, rest) = (CutTree::read(nodes, depth + 1)?, CutTree::read(nodes, depth + 1)?);
        Some(CutTree::Cut(Box::new(Split { column, value, below, rest })))
    }
}

impl TryFrom<Preorder> for CutTree {
    type Error = String;

    fn try_from(nodes: Preorder) -> Result<Self, String> {
        let is_small = nodes.len() < 2 * MAX_LEAVES;
        let mut nodes = nodes.into_iter();
        let tree = CutTree::read(&mut nodes, 0).filter(|_| is_small && nodes.next().is_none());
        tree.ok_or(format!(
            "the cuts are not a whole tree of at most {MAX_LEAVES} files and {MAX_DEPTH} levels"
        ))
    }
}

impl From<CutTree> for Preorder {
    fn from(tree: CutTree) -> Self {
        tree.fold(&mut || vec![None], &mut |split, below, rest| {
            [vec![Some((split.column, split.value.clone()))], below, rest].concat()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_survives_its_text_and_routes_rows() {
        let text = r#"[[0,"5"],null,[0,"8"],null,null]"#;
        let tree: CutTree = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_string(&tree).unwrap(), text);
        let files = tree.route(vec![9, 1, 5, 8, 4], &mut |split, rows| {
            rows.into_iter().partition(|n| *n < split.value.parse().unwrap())
        });
        assert_eq!(files, [vec![1, 4], vec![5], vec![9, 8]]);
    }

    #[test]
    fn half_a_tree_is_refused() {
        for text in ["[]", r#"[[0,"5"],null]"#, "[null,null]"] {
            assert!(serde_json::from_str::<CutTree>(text).is_err(), "{text}");
        }
    }
}
