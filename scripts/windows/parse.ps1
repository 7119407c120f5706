# Parses standard input, and prints the words of its first command as JSON.
# Fails on a syntax error, and on the operators that PowerShell 7 has and 5 lacks.
using namespace System.Management.Automation.Language

$tokens = $null
$errors = $null
$script = [Parser]::ParseInput([Console]::In.ReadToEnd(), [ref]$tokens, [ref]$errors)
$newer = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket'
if ($errors -or ($tokens | Where-Object Kind -In $newer)) {
    exit 1
}
$script.Find({ $args[0] -is [CommandAst] }, $false).CommandElements.Value | ConvertTo-Json
