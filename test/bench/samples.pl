# Writes a heap profile of 400 bands. Usage: samples.pl hp|eventlog MEGABYTES
use v5.36;

my ($format, $megabytes) = @ARGV;
my $is_hp = $format eq 'hp';

sub encode_event ($type, $seconds, $payload) {
    return pack 'n Q> a*', $type, $seconds * 1e9, $payload;
}

sub encode_row ($band, $bytes) {
    my $key = 'main:App.Module' . $band % 20 . ".Con$band";
    return $is_hp ? "$key\t$bytes\n" : encode_event(164, 0, pack 'n/a*', pack 'C Q> Z*', 0, $bytes, $key);
}

sub encode_rows ($phase) {
    return join q{}, map { encode_row($_, 8 * int(2e6 / $_**1.5 * (1.2 + sin($phase / 16 + $_)))) } 1 .. 400;
}

binmode STDOUT;
if ($is_hp) {
    print qq{JOB "app"\nDATE "today"\nSAMPLE_UNIT "seconds"\nVALUE_UNIT "bytes"\n};
} else {
    my @types = map { pack 'Z4 n n N N Z4', 'etb', @{$_}, 0, 0, 'ete' } [162, 8], [164, 0xffff], [165, 8];
    print 'hdrbhetb', @types, 'hetehdredatb';
}

# The same 100 sets of rows recur, so that generating is faster than reading.
my @rows = map { encode_rows($_) } 0 .. 99;
for my $index (1 .. $megabytes * 1e6 / length $rows[0]) {
    my ($time, $body) = ($index / 10, $rows[$index / 10 % @rows]);
    print $is_hp
        ? sprintf("BEGIN_SAMPLE %.2f\n%sEND_SAMPLE %.2f\n", $time, $body, $time)
        : encode_event(162, $time, "\0" x 8) . $body . encode_event(165, $time, "\0" x 8);
}
print "\xff\xff" if !$is_hp;
