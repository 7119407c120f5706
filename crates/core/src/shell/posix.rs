//! Parses scripts for sh, bash and zsh.

use brush_parser::{Token, ast};

use super::syntax::{Pipeline, PipelineStage, Simple, Statement};

/// The parser recurses and backtracks, so a script past either limit is not parsed.
const MAX_SCRIPT_BYTES: usize = 256 * 1024;
const MAX_NESTING: usize = 12;

pub(super) fn parse(script: &str) -> Option<Vec<Statement>> {
    if script.len() > MAX_SCRIPT_BYTES || nesting(script) > MAX_NESTING {
        return None;
    }
    let options = brush_parser::ParserOptions::default();
    // The tokenizer never ends if the text stops at a here-document with an empty tag, so a word follows.
    let padded = format!("{script}\n:");
    let mut tokens = brush_parser::uncached_tokenize_str(&padded, &options.tokenizer_options()).ok()?;
    tokens.pop_if(|last| last.to_str() == ":")?;
    if tokens.windows(2).any(|pair| is_oversized_descriptor(&pair[0], &pair[1])) {
        return None;
    }
    let program = brush_parser::parse_tokens(&tokens, &options).ok()?;
    Some(program.complete_commands.iter().flat_map(statements).collect())
}

/// The parser panics on a file descriptor that is too large for its number.
fn is_oversized_descriptor(word: &Token, next: &Token) -> bool {
    let is_large = word.to_str().len() > 9 && word.to_str().bytes().all(|byte| byte.is_ascii_digit());
    let touches = word.location().end.index == next.location().start.index;
    is_large && touches && next.to_str().starts_with(['<', '>'])
}

fn nesting(script: &str) -> usize {
    let mut depth: usize = 0;
    let mut deepest = 0;
    for piece in script.split_inclusive(['(', ')', '{', '}', ' ', '\n', ';']) {
        let piece = piece.trim_end_matches([' ', '\n', ';']);
        if matches!(piece, "then" | "do" | "case") || piece.ends_with(['(', '{']) {
            depth += 1;
            deepest = deepest.max(depth);
        } else if matches!(piece, "fi" | "done" | "esac") || piece.ends_with([')', '}']) {
            depth = depth.saturating_sub(1);
        }
    }
    deepest
}

fn statements(list: &ast::CompoundList) -> Vec<Statement> {
    let mut statements = Vec::new();
    for ast::CompoundListItem(chain, separator) in &list.0 {
        let mut statement = Statement {
            pipelines: vec![pipeline(&chain.first)],
            has_fallback: false,
            is_background: matches!(separator, ast::SeparatorOperator::Async),
        };
        for link in &chain.additional {
            let (ast::AndOr::And(next) | ast::AndOr::Or(next)) = link;
            statement.has_fallback |= matches!(link, ast::AndOr::Or(_));
            statement.pipelines.push(pipeline(next));
        }
        statements.push(statement);
    }
    statements
}

fn pipeline(pipeline: &ast::Pipeline) -> Pipeline {
    let stages = pipeline.seq.iter().map(|command| match command {
        ast::Command::Simple(command) => PipelineStage::Simple(simple(command)),
        ast::Command::Compound(command, _) => compound(command),
        ast::Command::Function(function) => PipelineStage::Function(
            function.fname.value.clone(),
            vec![Statement::of(compound(&function.body.0))],
        ),
        ast::Command::ExtendedTest(..) => PipelineStage::Group(Vec::new()),
    });
    Pipeline { stages: stages.collect(), is_negated: pipeline.bang }
}

fn compound(command: &ast::CompoundCommand) -> PipelineStage {
    use ast::CompoundCommand as Compound;
    let lists: Vec<&ast::CompoundList> = match command {
        Compound::BraceGroup(group) => return PipelineStage::Group(statements(&group.list)),
        Compound::Subshell(subshell) => return PipelineStage::Subshell(statements(&subshell.list)),
        Compound::ForClause(clause) => vec![&clause.body.list],
        Compound::ArithmeticForClause(clause) => vec![&clause.body.list],
        Compound::WhileClause(clause) | Compound::UntilClause(clause) => vec![&clause.0, &clause.1.list],
        Compound::CaseClause(clause) => clause.cases.iter().filter_map(|case| case.cmd.as_ref()).collect(),
        Compound::IfClause(clause) => {
            let mut lists = vec![&clause.condition, &clause.then];
            for branch in clause.elses.iter().flatten() {
                lists.extend(&branch.condition);
                lists.push(&branch.body);
            }
            lists
        }
        Compound::Arithmetic(_) | Compound::Coprocess(_) => Vec::new(),
    };
    PipelineStage::Branch(lists.into_iter().flat_map(statements).collect())
}

fn simple(command: &ast::SimpleCommand) -> Simple {
    let mut simple = Simple::default();
    for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
        add_item(&mut simple, item);
    }
    if let Some(name) = &command.word_or_name {
        simple.words.push(name.value.clone());
    }
    for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
        add_item(&mut simple, item);
    }
    simple
}

fn add_item(simple: &mut Simple, item: &ast::CommandPrefixOrSuffixItem) {
    use ast::CommandPrefixOrSuffixItem as Item;
    match item {
        Item::Word(word) | Item::AssignmentWord(_, word) => simple.words.push(word.value.clone()),
        Item::ProcessSubstitution(..) => simple.has_inline_input = true,
        Item::IoRedirect(redirect) => match redirection(redirect) {
            Some(text) => simple.redirections.push(text),
            None => simple.has_inline_input = true,
        },
    }
}

/// `None` for a here-document and the like.
fn redirection(redirect: &ast::IoRedirect) -> Option<String> {
    use ast::IoFileRedirectTarget as Target;
    match redirect {
        ast::IoRedirect::File(descriptor, kind, target) => {
            let descriptor = descriptor.map(|number| number.to_string()).unwrap_or_default();
            match target {
                Target::Filename(file) => Some(format!("{descriptor}{kind} {}", file.value)),
                Target::Duplicate(other) => Some(format!("{descriptor}{kind}{}", other.value)),
                Target::Fd(other) => Some(format!("{descriptor}{kind}{other}")),
                Target::ProcessSubstitution(..) => None,
            }
        }
        ast::IoRedirect::OutputAndError(file, true) => Some(format!("&>> {}", file.value)),
        ast::IoRedirect::OutputAndError(file, false) => Some(format!("&> {}", file.value)),
        ast::IoRedirect::HereDocument(..) | ast::IoRedirect::HereString(..) => None,
    }
}
