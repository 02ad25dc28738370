# SPDX-License-Identifier: MIT
#
# Reads a public header as its reader would.
#
# - The first comment has the header's rules.
# - A comment of one line that stands alone begins a section. A longer one that
#   stands alone is about the section that it is in.
# - Any other comment is about the declarations below it, up to a blank line or
#   the next comment. They make an entry.
# - A macro whose name ends with an underscore is private.
package Header;

use strict;
use warnings;
use Page;

my $COMMENT = qr{/\*.*?\*/}s;
my $BRACES = qr/(\{(?:$COMMENT|[^{}]|(?-1))*+\})/;
# A longer macro is shown without its body.
my $MACRO_LINES = 3;

sub comment_text
{
	my ($text) = @_;

	$text =~ s{\A/\*\s*|\s*\*/\z}{}g;
	$text =~ s/^[ \t]*\* ?//mg;
	return $text;
}

sub macro
{
	my ($code) = @_;
	my ($head, $name) = $code =~ /\A(#define (\w+)(?:\([^)]*\))?)/ or return;

	return if $name =~ /_\z/ || $head eq $code;
	$code = "$head ..." if ($code =~ tr/\n//) >= $MACRO_LINES;
	return { kind => 'macro', names => [$name], code => $code };
}

sub declaration
{
	my ($code) = @_;

	return if $code =~ /\A(?:extern|_Static_assert|static_assert)\b/;
	if ($code =~ /\A((?:struct|union|enum) \w+) \{/) {
		my $name = $1;
		my @values = $name =~ /\Aenum/ ? $code =~ /^\t(\w+)/mg : ();

		return { kind => 'type', names => [$name, @values], code => $code };
	}

	$code =~ s/\s*(?:$BRACES|__attribute__.*;|;)\z/;/s;
	$code =~ s/\Astatic inline //;
	$code =~ s/\s+/ /g;
	$code =~ s/\( /(/g;
	my ($name) = $code =~ /(\w+)\)?\(/ or return;
	my $kind = $code =~ /\Atypedef/ ? 'callback' : 'call';

	return { kind => $kind, names => [$name], code => $code };
}

# Returns { file, rules, sections: [{ title, entries: [{ text, items }] }] }.
sub parse
{
	my ($path) = @_;
	my @sections = ({ entries => [] });
	my ($rules, $entry);

	local $_ = read_file($path);
	s{^/\* (?:SPDX|NOLINT|clang-format).*\n}{}mg;
	s/^#ifdef __cplusplus\n.*?^#(?:else|endif).*?\n//msg;
	$rules = comment_text($1) if /\G($COMMENT)\n/gc;

	until (/\G\z/gc) {
		my $entries = $sections[-1]{entries};
		my $item;

		if (/\G\n/gc) {
			undef $entry;
		} elsif (m{\G(/\*.*\*/)\n(?=\n)}gc) {
			push @sections, { title => comment_text($1), entries => [] };
		} elsif (/\G($COMMENT)\n/gc) {
			$entry = { text => comment_text($1), items => [] };
			$entry->{alone} = /\G(?=\n)/;
			push @$entries, $entry;
		} elsif (/\G(#(?:.*\\\n)*.*)\n/gc) {
			$item = macro($1);
		} elsif (/\G(static inline [^{]*$BRACES|(?:$BRACES|[^;{])++;).*\n/gc) {
			$item = declaration($1);
		} else {
			die "$path: cannot read '", /\G(.*)/, "'\n";
		}
		next unless $item;
		push @$entries, $entry = { items => [] } unless $entry;
		push @{$entry->{items}}, $item;
	}

	for my $entries (map { $_->{entries} } @sections) {
		@$entries = grep { $_->{alone} || @{$_->{items}} } @$entries;
	}
	return {
		file => $path =~ s{.*include/(?:uapi/)?}{}r,
		rules => $rules // die("$path: it has no opening comment\n"),
		sections => \@sections,
	};
}

1;
