{-# OPTIONS_GHC -O0 #-}

-- | A doubly linked ring, made with no mutation by tying the knot.
module Main (main) where

import Control.Exception (evaluate)
import Example

data Ring = Ring Ring Char Ring

main :: IO ()
main = do
  let north = Ring west 'N' east
      east = Ring north 'E' south
      south = Ring east 'S' west
      west = Ring south 'W' north
  mapM_ evaluate [north, east, south, west]
  present ["ring" =: north]
