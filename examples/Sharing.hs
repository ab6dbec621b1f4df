{-# OPTIONS_GHC -O0 #-}

-- | Two trees that are equal, one of which takes exponentially less room.
module Main (main) where

import Control.Exception (evaluate)
import Example

data Tree = Leaf | Node !Tree !Tree

shared :: Int -> Tree
shared 0 = Leaf
shared n = let child = shared (n - 1) in Node child child

unshared :: Int -> Tree
unshared 0 = Leaf
unshared n = Node (unshared (n - 1)) (unshared (n - 1))

main :: IO ()
main = do
  small <- evaluate (shared 3)
  large <- evaluate (unshared 3)
  present ["shared" =: small, "unshared" =: large]
