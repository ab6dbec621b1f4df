#!/usr/bin/perl
# Prints the built-in table, whose format ghc/types/builtin_layouts.c describes.
#
#     generate_table.pl REPOSITORY_DIRECTORY GHC...
#
# Every layout comes from the interface files of one of the compilers. It is then extended to each
# other release of its package whose source has the same declarations: that of the constructor, those
# of the constructors unpacked into it, and those of the newtypes and synonyms that it mentions.
# REPOSITORY_DIRECTORY has a Git clone for each key of %OLDEST_RELEASE.
use v5.36;
use File::Basename qw(dirname);
use List::Util qw(first uniq);

# "ghc" stands for the packages that are wired into the compiler, and have its version.
my %OLDEST_RELEASE = (
    ghc => '8.10.1', array => '0.5.4.0', bytestring => '0.10.10.0', containers => '0.6.2.1',
    primitive => '0.7.0.0', stm => '2.5.0.0', text => '1.2.3.2', time => '1.9.3',
    'unordered-containers' => '0.2.10.0', vector => '0.12.1.0',
);
my @WIRED_IN_DIRECTORIES = map { "libraries/$_" } qw(base ghc-bignum ghc-internal ghc-prim integer-gmp);
# Prefixes of "PACKAGE MODULE ", and what they are in releases that no installed compiler has.
my %RENAMED_MODULES = (
    'ghc-prim GHC.' => 'ghc-internal GHC.Internal.',    # From GHC 9.14.
    'ghc-bignum GHC.Num.' => 'ghc-internal GHC.Internal.Bignum.',    # Likewise.
    'bytestring Data.ByteString.Internal.Type ' => 'bytestring Data.ByteString.Internal ',    # Before 0.11.4.
);
my $MAX_TUPLE_SIZE = 15;

my ($repository_directory, @compilers) = @ARGV;
@compilers or die "usage: generate_table.pl REPOSITORY_DIRECTORY GHC...\n";

sub run_command (@command) {
    open my $pipe, '-|', @command or die "cannot run $command[0]: $!\n";
    my $output = do { local $/; <$pipe> };
    close $pipe or die "'@command' failed\n";
    return $output;
}

sub run_git ($package, @arguments) {
    return run_command('git', '-C', "$repository_directory/$package", @arguments);
}

sub make_sort_key ($version) {
    return pack 'N*', split /\./, $version;
}

sub sort_versions (@versions) {
    my @sorted = sort { make_sort_key($a) cmp make_sort_key($b) } uniq @versions;
    return @sorted;
}

# The package and version of a unit. A wired-in unit has no version.
sub parse_unit ($unit) {
    return $unit =~ /^([a-z-]+?)-(\d+(?:\.\d+)+)(?:-|$)/ ? ($1, $2) : ($unit, undef);
}

# Releases.

my %commits;    # {repository}{version} = [commit...]

sub add_release ($package, $version, $commit) {
    push @{ $commits{$package}{$version} }, $commit
        if make_sort_key($version) ge make_sort_key($OLDEST_RELEASE{$package});
}

sub find_tagged_releases ($package) {
    my $pattern = $package eq 'ghc' ? qr/^ghc-([\d.]+)(?:-release)?$/ : qr/^(?:v|$package-)?(\d+\.[\d.]+)$/;
    /$pattern/ and add_release($package, $1, $_) for split ' ', run_git($package, 'tag');
}

# Some releases have no tag, but a release of GHC has them as submodules.
sub find_submodule_releases ($ghc_commit) {
    for (split /\n/, run_git('ghc', 'ls-tree', $ghc_commit, 'libraries/')) {
        my ($commit, $package) = m{^160000 commit (\w+)\tlibraries/(.+)} or next;
        next if !$OLDEST_RELEASE{$package};
        # A clone lacks the commits that are only in GHC's fork.
        run_git($package, 'rev-list', '--ignore-missing', '-1', $commit) or next;
        my $files = run_git($package, 'ls-tree', '-r', '--name-only', $commit);
        my ($path) = $files =~ m{^((?:$package/)?$package\.cabal)$}m or next;
        run_git($package, 'show', "$commit:$path") =~ /^version:\s*([\d.]+)/mi
            and add_release($package, $1, $commit);
    }
}

# Declarations.

# The top-level declarations of types in a source file, without comments or layout.
sub parse_declarations ($source) {
    1 while $source =~ s/\{-(?!#)(?:(?!\{-(?!#)).)*?(?<!#)-\}//gs;
    $source =~ s/--(?![!#\$%&*+.\/<=>?@\\~:]).*//g;
    return map { join ' ', s/\bderiving\b.*//sr =~ /[\w'#.]+|\S/g }
        $source =~ /^((?:data|newtype|type(?! role))\s.*\n(?:(?:[ \t#].*)?\n)*)/gm;
}

# {declarations}{module} has the data types and newtypes of a module. {aliases}{name} has the
# newtypes and synonyms, in any module, that define a type or constructor of that name.
sub index_commit ($package, $commit) {
    state (%declarations_by_blob, %indexes);
    return $indexes{$package}{$commit} //= do {
        my %index;
        my @directories = $package eq 'ghc' ? @WIRED_IN_DIRECTORIES : ();
        for (split /\n/, run_git($package, 'ls-tree', '-r', $commit, @directories)) {
            my ($blob, $path) = /^\d+ blob (\w+)\t(.*)\.hsc?$/ or next;
            next if $path =~ m{(^|/)[\w-]*(tests?|bench\w*|tools)/};
            my ($module) = $path =~ m{(?:^|/)([A-Z].*)} or next;
            $declarations_by_blob{$blob} //=
                [parse_declarations(run_git($package, 'cat-file', 'blob', $blob) . "\n")];
            for my $text (@{ $declarations_by_blob{$blob} }) {
                push @{ $index{declarations}{ $module =~ tr{/}{.}r } }, $text if $text !~ /^type/;
                my ($name) = $text =~ /^(?:newtype|type) (?:instance )?(\S+)/ or next;
                $index{aliases}{$_}{$text} = 1 for $name, $text =~ /^newtype [^=]*= (\S+)/;
            }
        }
        \%index;
    };
}

# The declarations of a module that have `name` after their head, as one string.
sub find_declarations ($index, $module, $name) {
    my $tokens = join ' ', $name =~ /[\w'#.]+|\S/g;
    return join "\n", grep { / (?:=|where)(?: .*)? \Q$tokens\E(?: |$)/ } @{ $index->{declarations}{$module} };
}

# All the source that determines `layout` at a commit; undef if a declaration is not found.
sub get_commit_source ($layout, $commit) {
    my $index = index_commit($layout->{repository}, $commit);
    my @parts;
    for (split /\n/, $layout->{text}) {
        if (my ($unit, $module, $name) = /^ *constructor (\S+) (\S+) (\S+)/) {
            next if $layout->{repository} ne 'ghc' && $unit ne $layout->{package};
            next if $name =~ /^\(,*\)$/;    # The language defines tuples.
            push @parts, find_declarations($index, $module, $name) || return undef;
        } else {
            my @names = (/ newtype (\S+)/g, map { /[A-Z][\w'#]*/g } / :: (.*)/);
            push @parts, map { sort keys %{ $index->{aliases}{$_} // {} } } @names;
        }
    }
    return join "\n", 'source', @parts;
}

# The same for a release; undef if it has no commit, or commits that disagree.
sub get_release_source ($layout, $version) {
    my @sources = uniq map { get_commit_source($layout, $_) } @{ $commits{ $layout->{repository} }{$version} // [] };
    return @sources == 1 ? $sources[0] : undef;
}

# Layouts.

my %layouts;    # {"MODULE NAME PACKAGE"} = [layout...], from the newest compiler to the oldest.

sub read_layouts ($ghc, $ghc_version) {
    my $output = run_command(dirname($0) . '/read_interfaces.sh', $ghc, "build/builtin-layouts/$ghc_version");
    for my $text ($output =~ /^(constructor .*\n(?:  .*\n)*)/gm) {
        my (undef, $unit, $module, $name) = split ' ', $text;
        next if $name =~ /^\(,{$MAX_TUPLE_SIZE}/;
        my ($package, $version) = parse_unit($unit);
        $text =~ s{^( *constructor )(\S+)}{$1 . abbreviate_unit($2, $unit)}gem;
        # GHC 9.2 gave the sized integers fields of their own size. A wired-in package has one
        # compiler for each version, so only the others need the condition.
        my $has_sized_integer = $version && $text =~ /^ *constructor \S+ \S+ [IW](8|16|32)# /m;
        my $is_packed = make_sort_key($ghc_version) ge make_sort_key('9.2');
        my $repository = $version ? $package : 'ghc';
        $version //= $ghc_version;
        $commits{$repository}{$version} //= [];
        push @{ $layouts{"$module $name $package"} }, {
            text => $text, package => $package, repository => $repository, version => $version,
            compilers => !$has_sized_integer ? 'any' : $is_packed ? 'packed' : 'unpacked',
        };
    }
}

# The lookup supplies `own_unit`. Of a dependency's version, only the major part is kept.
sub abbreviate_unit ($unit, $own_unit) {
    my ($package, $version) = parse_unit($unit);
    return !$version || $unit eq $own_unit ? $package : "$package-" . $version =~ s/^(\d+\.\d+).*/$1/r;
}

# A copy of a layout under another module's name applies to the releases that have its original's
# source in that module.
sub add_renamed_layouts ($ghc_version) {
    for my $original (map { @$_ } @layouts{ sort keys %layouts }) {
        my $is_wired_in = $original->{repository} eq 'ghc';
        next if $is_wired_in && $original->{version} ne $ghc_version;
        my $text = $original->{text};
        $text =~ s/constructor \Q$_\E/constructor $RENAMED_MODULES{$_}/g
            for grep { !/^ghc-/ == !$is_wired_in } sort keys %RENAMED_MODULES;
        my (undef, $package, $module, $name) = split ' ', $text;
        next if $text eq $original->{text};
        my $source = get_release_source($original, $original->{version}) // '';
        push @{ $layouts{"$module $name $package"} }, { %$original, text => $text, version => '', source => $source };
    }
}

sub choose_layout ($version, @candidates) {
    return (first { $_->{version} eq $version } @candidates) // first {
        my $source = $_->{source} //= get_release_source($_, $_->{version}) // '';
        $source && $source eq (get_release_source($_, $version) // '');
    } @candidates;
}

sub print_records ($key) {
    my @layouts = @{ $layouts{$key} };
    my @versions = sort_versions(keys %{ $commits{ $layouts[0]{repository} } });
    for my $compilers (uniq map { $_->{compilers} } @layouts) {
        my @candidates = grep { $_->{compilers} eq $compilers } @layouts;
        my (@texts, %ranges, $previous_text);
        for my $version (@versions) {
            my $layout = choose_layout($version, @candidates);
            my $text = $layout ? $layout->{text} : '';
            if ($text && $text eq ($previous_text // '')) {
                $ranges{$text}[-1] = $version;
            } elsif ($text) {
                push @texts, $text;
                push @{ $ranges{$text} }, $version, $version;
            }
            $previous_text = $text;
        }
        print "# $key $compilers @{ $ranges{$_} }\n$_" for uniq @texts;
    }
}

find_tagged_releases($_) for sort keys %OLDEST_RELEASE;
find_submodule_releases($_) for map { @$_ } values %{ $commits{ghc} };
@$_ = uniq @$_ for map { values %$_ } values %commits;

my %compilers_by_version = map { (run_command($_, '--numeric-version') =~ s/\s+//r => $_) } @compilers;
my @ghc_versions = sort_versions(keys %compilers_by_version);
read_layouts($compilers_by_version{$_}, $_) for reverse @ghc_versions;
add_renamed_layouts($ghc_versions[-1]);

say join ' ', 'Generated by `make builtin-layouts` from GHC', @ghc_versions;
say join ' ', '# - releases', $_, sort_versions(keys %{ $commits{$_} }) for sort keys %commits;
print_records($_) for sort keys %layouts;
