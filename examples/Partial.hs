{-# OPTIONS_GHC -O0 #-}

-- | A function that has been given some of its arguments is a PAP, which holds them.
module Main (main, add3) where

import Control.Exception (evaluate)
import Example

add3 :: Int -> Int -> Int -> Int
add3 x y z = x + y + z

main :: IO ()
main = do
  one <- evaluate (add3 `applyTo` 1)
  two <- evaluate (one `applyTo` 20)
  present ["one" =: one, "two" =: two]
