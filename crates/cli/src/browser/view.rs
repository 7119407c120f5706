//! Draws the browser. It fits 80 by 24.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{self, List, ListState, Paragraph, Wrap};
use wellworn_core::guard::printable;
use wellworn_core::text;

use super::state::{Block, Browser, BrowserMode, LISTS, PANES};

const KEYS: [&str; 4] = [
    "e edit  p promote  u undo  d delete",
    "e edit  p promote  u undo  d delete",
    "a approve  e edit  r reject",
    "r restore  u undo",
];

pub fn draw(frame: &mut Frame, browser: &mut Browser) {
    // Wrapping at words can take a line more than the characters do.
    let message_lines = browser.message.chars().count().div_ceil(usize::from(frame.area().width.max(1))) + 1;
    let [top, middle, status, keys] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(message_lines.clamp(2, 8) as u16),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    let [left, right] = Layout::horizontal([Constraint::Percentage(38), Constraint::Fill(1)]).areas(middle);
    let counted: Vec<String> = LISTS
        .iter()
        .enumerate()
        .map(|(list, name)| format!("{name} {}", browser.matches(list).len()))
        .collect();
    frame.render_widget(tabs(&counted, browser.list), top);
    draw_list(frame, browser, left);
    draw_detail(frame, browser, right);
    let said = match &browser.mode {
        BrowserMode::Asking(question, _) => plain(question).bold().yellow(),
        BrowserMode::Searching => plain(&format!("/{}▏", browser.search)),
        BrowserMode::Browsing if browser.message.is_empty() && !browser.search.is_empty() => {
            plain(&format!("/{} (Esc clears)", browser.search))
        }
        BrowserMode::Browsing if browser.message.is_empty() => {
            plain("←→ list  ↑↓ skill  Tab pane  PgUp PgDn scroll").dim()
        }
        BrowserMode::Browsing => plain(&browser.message.replace('\n', " ")),
    };
    frame.render_widget(Paragraph::new(said).wrap(Wrap { trim: true }), status);
    frame.render_widget(Line::from(format!("{}  / search  q quit", KEYS[browser.list])).dim(), keys);
    // Markdown can spell a control character as an entity, so the last word is had here.
    for cell in &mut frame.buffer_mut().content {
        if cell.symbol().contains(wellworn_core::guard::is_hidden) {
            cell.set_symbol(" ");
        }
        if !browser.has_colour {
            cell.set_fg(Color::Reset).set_bg(Color::Reset);
        }
    }
}

fn tabs(names: &[impl AsRef<str>], chosen: usize) -> Line<'static> {
    let tab = |(index, name): (usize, &str)| {
        if index == chosen {
            Span::from(format!("[{name}]")).bold().cyan()
        } else {
            Span::from(format!(" {name} "))
        }
    };
    names.iter().map(AsRef::as_ref).enumerate().map(tab).collect()
}

fn draw_list(frame: &mut Frame, browser: &Browser, area: Rect) {
    let items = browser.matches(browser.list);
    let rows = usize::from(area.height.saturating_sub(2)).max(1);
    let first = browser.selected / rows * rows;
    let lines = items.iter().skip(first).take(rows).map(|item| {
        let room = usize::from(area.width).saturating_sub(5 + item.note.len());
        Line::from(vec![
            Span::from(text::shorten(&printable(&item.name), room)),
            Span::from(format!(" {}", item.note)).dim(),
        ])
    });
    let list = List::new(lines)
        .block(widgets::Block::bordered().title(format!(" {} ", printable(browser.project()))))
        .highlight_symbol("> ")
        .highlight_style(Style::new().reversed());
    frame.render_stateful_widget(
        list,
        area,
        &mut ListState::default().with_selected(Some(browser.selected - first)),
    );
}

fn draw_detail(frame: &mut Frame, browser: &mut Browser, area: Rect) {
    let lines: Vec<Line> = browser
        .detail
        .iter()
        .flat_map(|block| render(block).lines.into_iter().chain([Line::default()]))
        .collect();
    let paragraph = Paragraph::new(if lines.is_empty() { vec![Line::from("Nothing here.")] } else { lines })
        .wrap(Wrap { trim: false });
    let hidden = paragraph
        .line_count(area.width.saturating_sub(2))
        .saturating_sub(usize::from(area.height.saturating_sub(1)));
    browser.scroll = browser.scroll.min(u16::try_from(hidden).unwrap_or(u16::MAX));
    let more = Line::from(if usize::from(browser.scroll) < hidden { " more ↓ " } else { "" }).right_aligned();
    frame.render_widget(
        paragraph
            .scroll((browser.scroll, 0))
            .block(widgets::Block::bordered().title(tabs(&PANES, browser.pane)).title_bottom(more)),
        area,
    );
}

fn plain(text: &str) -> Text<'static> {
    Text::from(printable(text).replace('\t', "    "))
}

fn render(block: &Block) -> Text<'static> {
    let styled = |text: &str, style: &dyn Fn(&str) -> Style| {
        plain(text).lines.into_iter().map(|line| line.clone().style(style(&line.to_string()))).collect()
    };
    match block {
        Block::Heading(heading) => styled(heading, &|_| Style::new().bold()),
        Block::Plain(text) => plain(text),
        Block::Diff(diff) => styled(diff, &|line| match line.chars().next() {
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            _ => Style::new().dim(),
        }),
        Block::Markdown(markdown) => {
            let markdown = printable(markdown).replace('\t', "    ");
            let owned = |line: Line| {
                Line::from_iter(
                    line.spans.into_iter().map(|span| Span::styled(span.content.into_owned(), span.style)),
                )
                .style(line.style)
            };
            tui_markdown::from_str(&markdown).lines.into_iter().map(owned).collect()
        }
    }
}
