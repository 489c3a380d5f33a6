# Invented names are one syllable from each list, in order. Entities and values use
# different lists, so that a value never turns up in the name of an entity.
entities:
  - [Al, Bel, Cal, Dov, El, Fen, Gal, Hal, Il, Jor, Kel, Lor, Mer, Nov, Ol, Pel, Quen, Ros,
     Sel, Tal, Ul, Vel, Wen, Yar, Zel, Brin, Cren, Dral, Fral, Gren, Kres, Stel, Thal, Tren,
     Ard, Esk, Isk, Orn, Hesp, Marn]
  - [ad, am, an, ar, av, ed, em, en, er, ev, id, im, in, ir, iv, od, om, "on", or, ov, ud, um,
     un, ur, uv]
  - [a, ia, is, o, "on", us, ane, ara, eth, ica, ine, ion, ith, ora, ova, yne, ant, esk, ium, yra]
values:
  - [Bar, Bor, Cas, Cor, Dal, Dun, Fal, Fir, Gar, Gol, Har, Hul, Jas, Jun, Kan, Kor, Lan, Lum,
     Mal, Mor, Nal, Nor, Pal, Pir, Ran, Rul, Sar, Sol, Tar, Tol, Val, Vor, Wil, Xan, Yel, Zor]
  - [bek, brix, dex, drel, gan, grim, kar, lex, lith, mek, mund, nix, pex, quil, rix, sek, tav,
     tek, trel, vik, wick, zan, zek, thos]
