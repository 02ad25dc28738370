# SPDX-License-Identifier: MIT
#
# What all manual pages share: the head, the foot, and escaping for roff.
package Page;

use strict;
use warnings;
use Exporter 'import';

our @EXPORT = qw(escape read_file write_page);

sub read_file
{
	my ($path) = @_;

	open(my $file, '<:utf8', $path) or die "$path: $!\n";
	local $/;
	return scalar <$file>;
}

# Text that roff is to show as it is, so that it can be copied from the page.
sub escape
{
	my ($text) = @_;
	my %glyph = ('\\' => '\e', '-' => '\-', "'" => '\(aq', '"' => '\(dq',
		     '`' => '\(ga', '^' => '\(ha', '~' => '\(ti');

	$text =~ s/([\\\-'"`^~])/$glyph{$1}/g;
	$text =~ s/^\./\\&./mg;
	return $text;
}

sub date
{
	my ($day, $month, $year) = (gmtime($ENV{SOURCE_DATE_EPOCH} || time))[3 .. 5];

	return sprintf('%d-%02d-%02d', $year + 1900, $month + 1, $day);
}

# The page is the first of @{names}, and the others are links to it. {see} lists
# other pages, like "weir(7)".
sub write_page
{
	my ($root, %page) = @_;
	my ($name, @links) = @{$page{names}};
	my $section = $page{section};
	my $folder = "$root/man$section";
	my %seen = ("$name($section)" => 1);
	my @see = grep { !$seen{$_}++ } @{$page{see}};
	my $names = join(', ', $name, @links);

	@see = sort { substr($a, -2) cmp substr($b, -2) or $a cmp $b } @see;
	my $see = join(",\n", map { '.BR ' . escape(s/\(/ (/r) } @see);
	my $text = join("\n",
		'.\" Generated from weir\'s headers, guides and --help: edit those.',
		sprintf('.TH "%s" %d %s "weir %s" "weir manual"', $name, $section,
			date(), $ENV{VERSION}),
		# Names are long, and must not be split or stretch their lines.
		'.nr HY 0', '.ds AD l', '.nh', '.ad l',
		'.SH NAME', "$names \\- " . escape($page{summary}),
		$page{body} =~ s/\n+\z//r,
		'.SH "SEE ALSO"', $see, '');

	$text =~ s/([^\x00-\x7f])/sprintf('\\[u%04X]', ord $1)/ge;
	die "two pages are named $name($section)\n" if -e "$folder/$name.$section";
	open(my $file, '>', "$folder/$name.$section") or die "$folder: $!\n";
	print $file $text;
	close($file) or die "$folder/$name.$section: $!\n";
	for my $link (@links) {
		symlink("$name.$section", "$folder/$link.$section")
			or die "$folder/$link.$section: $!\n";
	}
}

1;
